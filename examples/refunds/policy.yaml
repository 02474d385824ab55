apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: refunds
spec:
  description: One refund. The desk asks for it, an approver allows it, and any payer pays it, once.
  fields:
    request:
      type: object
      schema: refund.schema.json
    due:
      description: Do not pay before this time.
      type: string
    approval:
      description: Grant the request's exact value to the role payer.
      mode: authority
      depends_on: [request]
    pay:
      mode: task
      requires: [request, approval]
      not_before: due
      backoff: { first: 500ms, most: 1m }
      max_attempts: 5
      max_lease: 1m
  roles:
    desk:
      identities: ["apikey:desk"]
      read: ["*"]
      write: [request, due]
    approver:
      identities: ["apikey:approver"]
      read: ["*"]
      write: [approval]
    payer:
      identities: ["apikey:payer/*"]
      read: ["*"]
      claim: [pay]
      spend: [approval]
    operator:
      identities: ["apikey:operator"]
      read: ["*"]
      control: [pay]
      stop: true
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: customers
spec:
  description: All that is personal. Refunds hold only the customer's id, so they can be kept when this is deleted.
  fields:
    email:
      type: string
  roles:
    desk:
      identities: ["apikey:desk"]
      read: ["*"]
      write: [email]
    operator:
      identities: ["apikey:operator"]
      read: ["*"]
      delete: true
