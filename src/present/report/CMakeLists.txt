gpucensus_component(
  PUBLIC gpucensus_census gpucensus_audit gpucensus_diff gpucensus_fleet gpucensus_rma
  PRIVATE gpucensus_terminal nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp ZLIB::ZLIB)

# The page holds one style sheet and one script: these files, joined in this order.
set(styles theme layout tables charts details load_chart print)
set(scripts dom census health findings figures roving bands map spread overview columns hostlist search export table lists
  node_tables topology fabric sm_data sm_colours sm_layout sheet details place main)
list(TRANSFORM styles REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/web/\\0.css")
list(TRANSFORM scripts REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/web/\\0.js")

function(gpucensus_embed_joined symbol)
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.txt)
  add_custom_command(OUTPUT ${joined} DEPENDS ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/join.cmake VERBATIM
    COMMAND ${CMAKE_COMMAND} "-Dfiles=${ARGN}" -Doutput=${joined} -P ${CMAKE_CURRENT_SOURCE_DIR}/join.cmake)
  gpucensus_embed(gpucensus_report ${symbol} ${joined})
endfunction()

gpucensus_embed(gpucensus_report report_page web/page.html)
gpucensus_embed_joined(report_style ${styles})
gpucensus_embed_joined(report_script ${scripts})
gpucensus_embed_joined(sign_off_style ${CMAKE_CURRENT_SOURCE_DIR}/web/theme.css ${CMAKE_CURRENT_SOURCE_DIR}/web/load_chart.css
  ${CMAKE_CURRENT_SOURCE_DIR}/web/sign_off.css)
