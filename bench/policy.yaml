apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: bench
spec:
  fields:
    plan: { type: string }
    result: { mode: soft, type: string }
    log: { mode: append, type: string }
  roles:
    writer:
      identities: ["apikey:bench"]
      read: ["*"]
      write: ["*"]
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: notes
spec:
  ttl: { after: 24h, from: last_write }
  fields:
    plan: { type: string }
    log: { mode: append, type: string }
  roles:
    writer:
      identities: ["apikey:bench"]
      read: ["*"]
      write: ["*"]
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: jobs
spec:
  fields:
    status: { type: string, enum: [open, finished] }
    plan: { type: string }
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
  name: blocked
spec:
  fields:
    after: { type: array }
    rank: { type: number }
    work: { mode: task, lease: 1h, needs: after, priority: rank }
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
  name: delayed
spec:
  fields:
    due: { type: string }
    rank: { type: number, index: true }
    work: { mode: task, lease: 1h, not_before: due, priority: rank }
  roles:
    worker:
      identities: ["apikey:bench"]
      read: ["*"]
      write: ["*"]
      claim: [work]
