# Each mapping under `spec` preserves unknown keys. The API server would otherwise drop a mistyped one for any client
# that does not ask for strict validation; kept, it makes the controller report the resource as Invalid.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sharedcontexts.kslate.dev
spec:
  group: kslate.dev
  scope: Namespaced
  names:
    kind: SharedContext
    listKind: SharedContextList
    plural: sharedcontexts
    singular: sharedcontext
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Revision, type: integer, jsonPath: .status.revision }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1 }
      schema:
        openAPIV3Schema:
          description: A kslate class, which declares the fields of a kind of record and the roles that use them.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata:
              type: object
              properties:
                name: { type: string, maxLength: 128 }
            spec:
              description: The class.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [fields]
              properties:
                description: &description
                  description: Text that is served with the class, for people and models to read.
                  x-kubernetes-int-or-string: true
                owner:
                  description: The only role that may write or claim. The others read, cite and ask.
                  x-kubernetes-int-or-string: true
                idPattern:
                  description: An RE2 expression that the whole id of a record must match.
                  x-kubernetes-int-or-string: true
                minIdentityStrength:
                  description: The least strength that a writer needs. The default is shared-secret.
                  type: string
                  enum: &strengths [shared-secret, issuer-declared, sa-bound, pod-bound]
                inferenceWindow:
                  description: How recent a labelled read must be to count as a required premise, up to 24h. The default is 15m.
                  # Text such as 90s, 2h30m or 14d, or any number of seconds, which no single type covers.
                  <<: &duration
                    x-kubernetes-preserve-unknown-fields: true
                    pattern: '^[0-9.][0-9.dhmsun+-]*$'
                    minimum: 0
                    exclusiveMinimum: true
                fields:
                  description: The fields, by name.
                  type: object
                  x-kubernetes-validations: &quoted_names
                    - rule: "!('true' in self) && !('false' in self)"
                      message: a name was read as a boolean; put y, n, yes, no, on and off in quotes
                  additionalProperties:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    default: {}
                    properties:
                      description: *description
                      mode:
                        description: What happens when two agents write at once. The default is versioned.
                        type: string
                        enum: [versioned, soft, append, task, authority]
                      type:
                        description: The type of the value; append and task set the mode instead. The default is json.
                        type: string
                        enum: [json, string, number, integer, boolean, object, array, append, task]
                      enum:
                        description: The permitted values.
                        <<: &values
                          type: array
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                        minItems: 1
                      initial:
                        description: The values of the enum with which a versioned field may start. The default is any.
                        <<: *values
                        minItems: 1
                      transitions:
                        description: From each value of the enum to those that may follow it. Without it any may.
                        type: object
                        additionalProperties:
                          <<: *values
                          default: []
                      schema:
                        description: A JSON Schema (2020-12 or draft 7) for the value. A resource cannot name a file.
                        x-kubernetes-preserve-unknown-fields: true
                      evidence:
                        description: Whether a write needs evidence. The default is optional.
                        type: string
                        enum: [optional, required]
                      premises:
                        description: Whether a write needs a premise. The default is optional.
                        type: string
                        enum: [optional, required]
                      basis:
                        description: Whether a write needs a basis that covers its record and what that cites.
                        type: string
                        enum: [optional, required]
                      infer:
                        description: A boolean; false keeps the field out of inferred premises.
                        # A boolean, in quotes or not.
                        <<: &flag
                          x-kubernetes-preserve-unknown-fields: true
                          pattern: '^(?i:true|false|yes|no|on|off)$'
                      index:
                        description: A boolean; true indexes a versioned or soft field for filters.
                        <<: *flag
                      fence:
                        description: A task on which each write must carry a fence.
                        x-kubernetes-int-or-string: true
                      lease:
                        description: The lease of a claim that names none, as a duration up to 24h. The default is 5m.
                        <<: *duration
                      max_lease:
                        description: The longest lease that a claim may ask for, as a duration. The default is 24h.
                        <<: *duration
                      backoff:
                        description: The pause after a task's failed attempt, which doubles with each further one.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          first:
                            description: The first pause, as a duration.
                            <<: *duration
                          most:
                            description: The longest pause, as a duration.
                            <<: *duration
                      max_attempts:
                        description: The failed attempts after which the task is parked.
                        x-kubernetes-int-or-string: true
                        minimum: 1
                      reopen_on:
                        description: The fields whose change reopens the task.
                        <<: &names
                          type: array
                          items: { x-kubernetes-int-or-string: true }
                      needs:
                        description: The field that lists the records which must be done before the task.
                        x-kubernetes-int-or-string: true
                      priority:
                        description: The field whose number orders the task's queue, lowest first.
                        x-kubernetes-int-or-string: true
                      not_before:
                        description: The field with the RFC 3339 time before which the task is not offered.
                        x-kubernetes-int-or-string: true
                      requires:
                        description: The fields that must be written before the task is offered.
                        <<: *names
                      depends_on:
                        description: The fields on which each grant of an authority needs a premise.
                        <<: *names
                      minIdentityStrength:
                        description: Replaces the class's minIdentityStrength for this field.
                        type: string
                        enum: *strengths
                roles:
                  description: The roles, by name.
                  type: object
                  x-kubernetes-validations: *quoted_names
                  additionalProperties:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    default: {}
                    properties:
                      description: *description
                      identities:
                        description: Patterns of the form PROVIDER:NAME, such as sa:agents/*.
                        type: array
                        items: { type: string }
                      read:
                        description: The fields that the role may read, or "*" for all.
                        <<: *names
                      write:
                        description: The fields that the role may write, or "*" for all.
                        <<: *names
                      claim:
                        description: The tasks that the role may claim, or "*" for all.
                        <<: *names
                      request:
                        description: The fields for which the role may request a value, or "*" for all.
                        <<: *names
                      spend:
                        description: The authorities that the role may spend, or "*" for all.
                        <<: *names
                      control:
                        description: The tasks that the role may cancel, retry and force-release, or "*" for all.
                        <<: *names
                      redact:
                        description: A boolean; true lets the role erase any row of the class.
                        <<: *flag
                      delete:
                        description: A boolean; true lets the role delete any record of the class.
                        <<: *flag
                      stop:
                        description: A boolean; true lets the role stop the identities that have a role in the class.
                        <<: *flag
                ttl:
                  description: When records expire. Without it they never do.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [after]
                  properties:
                    after:
                      description: A record's lifetime, as a duration.
                      <<: *duration
                    from:
                      description: When the lifetime starts. The default is creation.
                      type: string
                      enum: [creation, last_write]
                    onExpire:
                      description: What becomes of an expired record. The default is delete.
                      type: string
                      enum: [delete, archive]
                checkpoint:
                  description: The checkpoints that a record needs before its gated field takes the gated value.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    required:
                      description: The roles whose checkpoints the gate waits for.
                      <<: *names
                    sections:
                      description: Members that every checkpoint document must have.
                      <<: *names
                    gate:
                      description: The write that waits for the checkpoints.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        field:
                          description: The gated field. The default is status.
                          x-kubernetes-int-or-string: true
                        value:
                          description: The gated value. The default is resolved.
                          x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the controller made of the resource.
              type: object
              properties:
                observedGeneration:
                  description: The metadata.generation that this status describes.
                  type: integer
                  format: int64
                revision:
                  description: The revision of the class being served, if it came from this resource.
                  type: integer
                  format: int64
                conditions:
                  description: One condition, Ready, whose reason is Loaded, Invalid or Conflict.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
