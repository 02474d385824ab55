apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: bench
spec:
  fields:
    result: { mode: soft, type: string }
  roles:
    writer:
      identities: ["apikey:bench"]
      read: ["*"]
      write: ["*"]
    reader:
      identities: ["apikey:reader"]
      read: ["*"]
