apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: own-class }
spec:
  fields:
    plan: { type: string }
    result: { mode: soft }
    note: { mode: soft }
    mood: { mode: soft, infer: false }
    log: { mode: append }
    work: { mode: task, reopen_on: [plan] }
    permit: { mode: authority }
  roles:
    lead:
      identities: [apikey:lead]
      read: ["*"]
      write: ["*"]
      claim: ["*"]
      control: [work]
      redact: true
      delete: true
      stop: true
    worker:
      identities: ["apikey:worker/*"]
      read: ["*"]
      write: [result, log]
      claim: [work]
      request: [note]
      spend: [permit]
    guest: { identities: [apikey:guest], read: [note], write: [plan] }
