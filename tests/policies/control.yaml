apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: steps }
spec:
  fields:
    title: { mode: soft, type: string, index: true }
    rank: { mode: soft, type: integer, index: true }
    after: { mode: soft, type: array }
    due: { mode: soft, type: string }
    work:
      mode: task
      needs: after
      priority: rank
      not_before: due
      max_attempts: 2
      backoff: { first: 1h, most: 1h }
  roles:
    lead:
      identities: [apikey:lead]
      read: ["*"]
      write: ["*"]
      claim: ["*"]
      control: ["*"]
      redact: true
      delete: true
      stop: true
    worker: { identities: ["apikey:worker/*"], read: ["*"], write: ["*"], claim: ["*"] }
