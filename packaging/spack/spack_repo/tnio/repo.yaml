repo:
  namespace: tnio
  api: v2.0
