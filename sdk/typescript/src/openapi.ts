// Generated from the gateway's OpenAPI document by `scripts/typescript.sh generate`. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Archive: {
            snapshot: components["schemas"]["Record"];
            rows: components["schemas"]["Row"][];
            next?: string;
        };
        AuthorImpact: {
            writes: components["schemas"]["Link"][];
            hidden: number;
            hidden_classes: number;
            truncated?: boolean;
            next?: string;
        };
        Board: {
            total: number;
            states: {
                [key: string]: number;
            };
            approximate?: boolean;
            tasks: components["schemas"]["Record"][];
            needed: components["schemas"]["Record"][];
        };
        Citation: {
            record: string;
            digest: string;
            store?: string;
        };
        Clash: {
            winner?: string;
            loser: string;
            field_class: string;
            field?: string;
            outcome: string;
            count: number;
            record: string;
            epoch: string;
            seq: number;
            at: string;
        };
        Class: {
            name: string;
            revision: number;
            description?: string;
            fields: {
                [key: string]: Record<string, unknown>;
            };
            roles: {
                [key: string]: Record<string, unknown>;
            };
            tombstone?: boolean;
        };
        ClassList: {
            classes: string[];
        };
        Contention: {
            refusals: number;
            collisions: number;
            clashes: components["schemas"]["Clash"][];
            next?: string;
        };
        Counts: {
            total: number;
            states: {
                [key: string]: {
                    [key: string]: number;
                };
            };
            next?: string;
        };
        Entry: {
            version: number;
            value?: unknown;
            evidence?: string;
            invocation?: unknown;
            redacted?: boolean;
            author: string;
            at: string;
            identity_strength?: string;
            digest?: string;
            cites?: components["schemas"]["Citation"][];
        };
        Field: {
            record?: string;
            field?: string;
            epoch?: string;
            mode: string;
            version: number;
            count?: number;
            value?: unknown;
            evidence?: string;
            invocation?: unknown;
            redacted?: boolean;
            author?: string;
            at?: string;
            identity_strength?: string;
            digest?: string;
            cites?: components["schemas"]["Citation"][];
            state?: string;
            attempts?: number;
            owner?: string | null;
            blocked_by?: components["schemas"]["Need"][];
            missing?: string[];
            available_at?: string;
            error?: string;
            instance?: string;
            lease_expires_at?: string;
            to?: string;
            grant_expires_at?: string;
            outdated?: components["schemas"]["Moved"][];
            entries?: components["schemas"]["Entry"][];
            truncated?: boolean;
        };
        ForeignCitation: {
            record: string;
            seq: number;
            citation: components["schemas"]["Citation"];
        };
        Head: {
            head: string;
            size: number;
            path?: string[];
            expiries_then?: string;
            is_backup?: boolean;
        };
        Identity: {
            identity: string;
            identity_strength: string;
            identity_detail?: unknown;
        };
        Impact: {
            record?: string;
            field?: string;
            version: number;
            hidden: number;
            truncated?: boolean;
            dependents: components["schemas"]["Link"][];
        };
        Link: {
            record: string;
            epoch: string;
            field: string;
            version: number;
            depth: number;
            parent?: number;
            value?: unknown;
            evidence?: string;
            invocation?: unknown;
            redacted?: boolean;
            author: string;
            at: string;
            identity_strength?: string;
            digest?: string;
            cites?: components["schemas"]["Citation"][];
        };
        Moved: {
            record?: string;
            field?: string;
            declared_version?: number;
            current_version?: number;
            kind?: string;
            author?: string;
            at?: string;
            declared_digest?: string;
            current_digest?: string | null;
        };
        Need: {
            record: string;
            state?: string;
        };
        Premise: {
            record?: string;
            field: string;
            version: number;
            kind?: string;
            epoch?: string;
            inferred?: boolean;
        };
        Proof: {
            row: components["schemas"]["Row"];
            index: number;
            path: string[];
            head?: string;
        };
        Receipt: {
            record: string;
            target?: number;
            role?: string;
            field?: string;
            version?: number;
            request?: number;
            answers?: number;
            record_version: number;
            seq: number;
            digest: string;
            epoch: string;
            based_on: components["schemas"]["Premise"][];
            op?: string;
            owner?: string | null;
            lease_expires_at?: string | null;
            attempts?: number;
            done?: boolean;
            unseen?: string[];
            reason?: string;
            state?: string;
            to?: string;
            grant_expires_at?: string;
            took_over_from?: string;
            available_at?: string;
            snapshot?: components["schemas"]["Record"];
            warning?: string;
            replayed?: boolean;
        };
        Receipts: {
            receipts: components["schemas"]["Receipt"][];
            txn: string;
            replayed?: boolean;
        };
        Record: {
            record: string;
            record_version: number;
            epoch: string;
            digest: string;
            created_at: string;
            expires_at?: string;
            fields: {
                [key: string]: components["schemas"]["Field"];
            };
        };
        Records: {
            records: components["schemas"]["Record"][];
            next?: string;
        };
        Refusal: {
            error: string;
            message: string;
            record?: string;
            field?: string;
            current_version?: number;
            diff?: string;
            moved?: components["schemas"]["Moved"][];
            missing?: string[];
            index?: number;
            reason?: string;
            allowed?: unknown[];
            citation?: components["schemas"]["Citation"];
            blocked_by?: components["schemas"]["Need"][];
            available_at?: string;
            cycle?: string[];
        };
        Request: {
            state: string;
            request: components["schemas"]["Row"];
            answer: Record<string, unknown> | null;
        };
        Requests: {
            requests: components["schemas"]["Row"][];
            next?: string;
        };
        Resumption: {
            record: string;
            role: string;
            document?: Record<string, unknown>;
            redacted?: boolean;
            author?: string;
            saved_at: string;
            saved_record_version: number;
            record_version: number;
            epoch?: string;
            changed_fields: {
                [key: string]: components["schemas"]["Field"];
            };
        };
        RevertPlan: {
            steps: components["schemas"]["RevertStep"][];
            hidden_classes: number;
            next?: string;
        };
        RevertStep: {
            record: string;
            field: string;
            version: number;
            restores?: number;
            write?: Record<string, unknown>;
            skipped?: string;
        };
        Reviews: {
            requests: components["schemas"]["Undecided"][];
            request_count: number;
            results: components["schemas"]["Undecided"][];
            result_count: number;
        };
        Row: {
            format: number;
            record: string;
            epoch: string;
            class_revision: number;
            seq: number;
            prev: string | null;
            at: string;
            author: string;
            identity_strength: string;
            op: string;
            field?: string;
            outcome: string;
            version?: number;
            record_version?: number;
            expected_version?: number;
            based_on?: components["schemas"]["Premise"][];
            moved?: components["schemas"]["Moved"][];
            payload_digest: string;
            salt?: string;
            value?: unknown;
            evidence?: string;
            invocation?: Record<string, unknown>;
            redacted?: boolean;
            txn?: string;
            target?: number;
            cites?: components["schemas"]["Citation"][];
            basis?: components["schemas"]["Citation"][];
            answers?: number;
            to?: string;
            grant_expires_at?: string;
            reason?: string;
            retry_at?: string;
            failed?: boolean;
            traceparent?: string;
            digest: string;
        };
        Rows: {
            field?: string;
            mode?: string;
            rows: components["schemas"]["Row"][];
            next?: string;
        };
        Source: {
            record: string;
            cited_digest: string;
            current_digest: string | null;
            state: string;
        };
        Stop: {
            identity: string;
            instance?: string;
            lifted?: boolean;
            author: string;
            at: string;
            evidence: string;
        };
        StopReceipt: {
            stop: components["schemas"]["Stop"];
            freed: components["schemas"]["Receipt"][];
        };
        Stops: {
            stops: components["schemas"]["Stop"][];
            history: components["schemas"]["Stop"][];
        };
        TreeVerification: {
            ok: boolean;
            rows: number;
            expired?: {
                [key: string]: number;
            };
            last_due?: string;
            next?: string;
        };
        Undecided: {
            record: string;
            epoch: string;
            field: string;
            at: string;
            request?: components["schemas"]["Row"];
            sources: {
                [key: string]: number;
            };
        };
        Verification: {
            ok: boolean;
            chains?: number;
            rows: number;
            head?: string;
            skipped?: number;
            next?: string;
            foreign_citations?: components["schemas"]["ForeignCitation"][];
        };
        View: {
            record: components["schemas"]["Record"];
            sources: components["schemas"]["Source"][];
            basis: components["schemas"]["Citation"][];
            checkpoints?: components["schemas"]["Row"][];
            elsewhere?: components["schemas"]["Citation"][];
            truncated?: boolean;
        };
        Why: {
            record?: string;
            field?: string;
            version: number;
            hidden: number;
            truncated?: boolean;
            premises: components["schemas"]["Link"][];
            expired?: number;
        };
        get_archive_input: {
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        get_board_input: {
            /** @description Show only tasks in these states, separated by commas. All are counted. */
            states?: string;
            /** @description Show only the tasks that this identity has claimed and not released. */
            holder?: string;
            /** @description Only these fields, separated by commas. */
            fields?: string;
            /** @description Tasks to show in each state: 20 by default, and at most 1,000. */
            limit?: number;
        };
        claim_next_input: {
            /** @description A JSON object from fields to a value, to null for never written, or to tests: gt, gte, lt, lte, ne, in, prefix, contains. A task or authority is compared by its state. Also takes id, id_or_title, created_at, updated_at and expires_at. */
            where?: Record<string, unknown>;
            /** @description Also read the record, into `snapshot`. */
            read?: boolean;
            /** @description Up to 86400; the field's lease by default. 0 releases. */
            lease_seconds?: number;
            /** @description Tells apart holders that share an identity. */
            instance?: string;
            /** @description How long to wait, from 0 to 60. */
            wait_seconds?: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
        };
        list_classes_input: Record<string, unknown>;
        get_class_input: Record<string, unknown>;
        get_contention_input: {
            /** @description Only refusals from this RFC 3339 time on. */
            since?: string;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        count_records_input: {
            /** @description A JSON object from fields to a value, to null for never written, or to tests: gt, gte, lt, lte, ne, in, prefix, contains. A task or authority is compared by its state. Also takes id, id_or_title, created_at, updated_at and expires_at. */
            where?: string;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        get_head_input: {
            /** @description The size of an earlier head, to get the proof that this one extends it. */
            since?: number;
        };
        class_history_input: {
            /** @description Only this field's rows. */
            field?: string;
            /** @description Only this identity's rows. */
            author?: string;
            /** @description APPLIED, ABORTED, an error code, or `refused` for all but the first. */
            outcome?: string;
            /** @description Only rows from this RFC 3339 time on. */
            since?: string;
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        author_impact_input: {
            /** @description The identity whose writes are meant. */
            author: string;
            /** @description Only writes from this RFC 3339 time on. */
            since?: string;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        list_records_input: {
            /** @description A JSON object from fields to a value, to null for never written, or to tests: gt, gte, lt, lte, ne, in, prefix, contains. A task or authority is compared by its state. Also takes id, id_or_title, created_at, updated_at and expires_at. */
            where?: string;
            /** @description A task field, to go with `state`. */
            task?: string;
            /** @description free, held, lapsed, done, parked, blocked, delayed, incomplete, cancelled or outdated. */
            state?: string;
            /** @description A field, id or time to sort by, with - in front for highest first. */
            order?: string;
            /** @description Only these fields, separated by commas. */
            fields?: string;
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        get_record_input: {
            /** @description Only these fields, separated by commas. */
            fields?: string;
            /** @description The record as it stood at this record version. */
            at?: number;
            /** @description With `wait_seconds`: answer once the record is past this version. */
            after?: number;
            /** @description How long to wait, from 0 to 60. */
            wait_seconds?: number;
        };
        checkpoint_input: {
            /** @description What a successor needs in order to go on. */
            document: Record<string, unknown>;
            /** @description May be left out by a caller that has only one. */
            role?: string;
            /** @description How far the caller had read; the current version by default. */
            record_version?: number;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
        };
        resume_input: {
            /** @description May be left out by a caller that has only one. */
            role?: string;
        };
        delete_input: {
            /** @description Why. It is kept, so do not repeat what is to be erased. */
            evidence: string;
        };
        export_input: {
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
        };
        put_input: {
            /** @description The value, of the field's type. */
            value: unknown;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version?: number;
            /** @description The request, for this field, that the write accepts. */
            answers?: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        append_input: {
            /** @description The value, of the field's type. */
            value: unknown;
            /** @description The request, for this field, that the write accepts. */
            answers?: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        get_field_input: {
            /** @description For an append field: the entries after this version. */
            after?: number;
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
        };
        blame_input: {
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        cancel_input: {
            /** @description Why. */
            evidence: string;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version?: number;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
        };
        claim_input: {
            /** @description Up to 86400; the field's lease by default. 0 releases. */
            lease_seconds?: number;
            /** @description Extend the caller's lease and keep the version. */
            renew?: boolean;
            /** @description With a release: the task is finished. */
            done?: boolean;
            /** @description With a release: why the attempt failed. The task keeps it. */
            error?: string;
            /** @description With a release: nothing failed, so use up no attempt, and offer the task again after this long. */
            postpone_seconds?: number;
            /** @description Tells apart holders that share an identity. */
            instance?: string;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version?: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        force_release_input: {
            /** @description Why. */
            evidence: string;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version?: number;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
        };
        grant_input: {
            /** @description The exact action. */
            value: unknown;
            /** @description The identity that may spend it, or role:NAME for any holder of that role. */
            to: string;
            /** @description How long it stays good, up to 366 days. */
            expires_seconds: number;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version: number;
            /** @description The request, for this field, that the write accepts. */
            answers?: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        impact_input: {
            /** @description The field's version; the current one by default. */
            version?: number;
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
        };
        retry_input: {
            /** @description Why. */
            evidence: string;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version?: number;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
        };
        revoke_input: {
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        spend_input: {
            /** @description The exact action. */
            value: unknown;
            /** @description The field's version as last read; 0 if it was unwritten. */
            expected_version?: number;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        why_input: {
            /** @description The field's version; the current one by default. */
            version?: number;
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
        };
        history_input: {
            /** @description Only this field's rows. */
            field?: string;
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
            /** @description Begin at the row with this seq. */
            from?: number;
            /** @description With `from`, in place of `epoch`: read the life in which that row has this digest. */
            digest?: string;
            /** @description With `field`: begin at the row that set this version. */
            version?: number;
            /** @description Only this identity's rows. */
            author?: string;
            /** @description APPLIED, ABORTED, an error code, or `refused` for all but the first. */
            outcome?: string;
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        prove_input: {
            /** @description Which row of the record. */
            seq: number;
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
            /** @description Prove it for your own head of this size. The answer then has no head. */
            size?: number;
        };
        redact_input: {
            /** @description The row. */
            seq: number;
            /** @description Why. Do not repeat the secret. */
            evidence: string;
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
        };
        request_input: {
            /** @description The field's name. */
            field: string;
            /** @description The value, of the field's type. */
            value: unknown;
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        get_request_input: {
            /** @description How long to wait, from 0 to 60. */
            wait_seconds?: number;
        };
        decline_input: {
            /** @description What the write rests on, in words. */
            evidence?: string;
            /** @description The versions that the write rests on. It is refused if one has moved. */
            based_on?: components["schemas"]["Premise"][];
            /** @description The `seen` of each answer that you decided on, separated by spaces. The write rests on just what those showed of their records. */
            seen?: string;
            /** @description What produced the write, such as a model or run. Never checked. */
            invocation?: Record<string, unknown>;
            /** @description Refuses the write if the record has another epoch. */
            epoch?: string;
            /** @description The rows that the write means, by record and digest. */
            cites?: components["schemas"]["Citation"][];
            /** @description The record digests that the writer saw, as a view gives them. It is refused if one has moved. */
            basis?: components["schemas"]["Citation"][];
        };
        verify_input: {
            /** @description Which life of the record; an earlier one must be archived. */
            epoch?: string;
        };
        list_requests_input: {
            /** @description Rows a page: 100 by default, and at most 1,000. */
            limit?: number;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        revert_plan_input: {
            /** @description The identity whose writes are meant. */
            author: string;
            /** @description Only writes from this RFC 3339 time on. */
            since?: string;
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        list_reviews_input: {
            /** @description Requests, and results, to show: 100 by default, and at most 1,000. */
            limit?: number;
        };
        stop_input: {
            /** @description The identity, as in apikey:agent/a. */
            identity: string;
            /** @description Only this instance of it. */
            instance?: string;
            /** @description Why. */
            evidence: string;
        };
        list_stops_input: Record<string, unknown>;
        unstop_input: {
            /** @description The identity, as in apikey:agent/a. */
            identity: string;
            /** @description Only this instance of it. */
            instance?: string;
            /** @description Why. */
            evidence: string;
            /** @description The `at` of the stop that you saw. If another has replaced it, this is STALE. */
            stopped_at?: string;
        };
        transaction_input: {
            /** @description Up to 64, each with `op` (put, append, claim, grant, spend or revoke), `record`, `field` and that write's members. */
            writes: unknown[];
        };
        verify_store_input: {
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        verify_tree_input: {
            /** @description The `next` of the page before. */
            cursor?: string;
        };
        get_view_input: {
            /** @description `checkpoints` adds the current ones that the caller may read. */
            include?: string;
        };
        watch_input: {
            /** @description Only this record's rows. */
            id?: string;
            /** @description An event's id, or `start`; now by default. Last-Event-ID replaces it. */
            cursor?: string;
        };
        whoami_input: Record<string, unknown>;
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
