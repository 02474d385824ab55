import type { JSX } from "preact";
import type { Life } from "../gateway/life";
import { Notice } from "../ui/parts";
import { recordHref } from "../ui/route";

/** Says so if the life is not the record's present one. */
export function Ended({ life: { record, epoch, ended, successor } }: { life: Life }): JSX.Element | null {
  if (!ended && !successor) return null;
  return (
    <Notice tone="warn">
      {ended ? (
        <>
          <b>Archived, read-only.</b> This life of the record (epoch <code>{epoch}</code>) has ended.{" "}
        </>
      ) : (
        "This link is to another life of the record. "
      )}
      {successor && (
        <>
          Another record has its id now. <a href={recordHref("record", record, { epoch: successor })}>Open that one</a>
        </>
      )}
    </Notice>
  );
}
