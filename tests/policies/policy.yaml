apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: jobs }
spec:
  description: A field for every rule.
  idPattern: "job-[0-9]+"
  fields:
    plan: { type: string, evidence: required, description: What to do next. }
    steps: { type: append }
    status: { type: string, enum: [open, resolved] }
    memo: { mode: soft }
    x: {}
    y: {}
    count: { mode: soft, type: integer }
    sizes: { mode: append, type: number }
    answer: { mode: soft, type: string, enum: [yes, no, 1.10] }
    config:
      mode: soft
      type: object
      schema: { required: [replicas], properties: { replicas: { type: integer, minimum: 1 } } }
    pulse: { mode: soft, infer: false }
    decision: { mode: soft, premises: required }
    work: { type: task, lease: 600s }
    chore: { mode: task }
    result: { mode: soft, fence: work }
    reboot: { mode: soft, type: boolean, minIdentityStrength: sa-bound }
  roles:
    lead: { identities: [apikey:lead, apikey:both], read: ["*"], write: ["*"] }
    worker:
      identities: ["apikey:worker/*", apikey:both]
      read: ["*"]
      write: [steps, memo, result]
      claim: [work, chore]
    guest: { identities: [apikey:guest, apikey:union], read: [status], write: [plan, memo] }
    scribe: { identities: [apikey:union], read: [steps], write: [steps] }
  checkpoint:
    required: [worker]
    sections: [goal]
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: notes }
spec:
  inferenceWindow: 1s
  fields:
    title: { type: string }
    text: { mode: soft }
  roles:
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"] }
