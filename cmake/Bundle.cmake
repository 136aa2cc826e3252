# Installs the program with the libraries that it needs from GPUCENSUS_STACK and their licences, so that the
# tree needs only glibc.
set(bundle_folder lib/gpucensus)
target_compile_definitions(gpucensus_store PRIVATE GPUCENSUS_BUNDLED)
# This makes room for the path. The compiler adds the stack to it, which InstallBundle.cmake takes out again.
set_target_properties(gpucensus PROPERTIES INSTALL_RPATH $ORIGIN/../${bundle_folder})
install(TARGETS gpucensus)
install(CODE "set(stack [[${GPUCENSUS_STACK}]])
  set(host_stack [[${GPUCENSUS_HOST_STACK}]])
  set(program [[$<TARGET_FILE:gpucensus>]])
  set(installed \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/gpucensus\")
  set(search_path [[$ORIGIN/../${bundle_folder}]])
  set(libraries \"\${CMAKE_INSTALL_PREFIX}/${bundle_folder}\")
  set(licences \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DOCDIR}/licences\")
  set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
  set(CMAKE_STRIP [[${CMAKE_STRIP}]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/InstallBundle.cmake)

set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${GPUCENSUS_GLIBC})")
# The package must neither ask for the libraries that it bundles nor offer them to others.
set(CPACK_RPM_PACKAGE_AUTOREQPROV OFF)
set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${GPUCENSUS_GLIBC}")
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE "MIT, and others for what it bundles")
set(CPACK_RPM_PACKAGE_DESCRIPTION ${PROJECT_DESCRIPTION})
set(CPACK_RPM_COMPRESSION_TYPE xz)
# CPack would list the man page by a quoted pattern, which newer versions of rpm do not expand.
set(rpm_man_page /usr/share/man/man1/gpucensus.1)
set(CPACK_RPM_USER_FILELIST "%doc ${rpm_man_page}")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION ${rpm_man_page} /usr/share/man /usr/share/man/man1
  /usr/share/modulefiles /usr/share/bash-completion /usr/share/bash-completion/completions)
# rpmbuild leaves the tree as it is.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
