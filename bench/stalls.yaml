apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: jobs
spec:
  fields:
    language: { mode: soft, type: string, index: true }
    work: { mode: task, lease: 1h }
  roles:
    worker:
      identities: ["apikey:bench"]
      read: ["*"]
      write: ["*"]
      claim: [work]
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: bench
spec:
  fields:
    result: { mode: soft }
  roles:
    writer:
      identities: ["apikey:bench", "apikey:reader"]
      read: ["*"]
      write: ["*"]
