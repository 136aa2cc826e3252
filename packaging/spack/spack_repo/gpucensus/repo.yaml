repo:
  namespace: gpucensus
  api: v2.0
