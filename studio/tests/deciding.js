// What the tests of Review share.

import { button } from "./support.js";

export const RELEASE = "releases/r1";
export const REFUSED = "Refused: this changed while you were reading.";

export const changes = (page) => page.getByRole("list", { name: "What changed" });

/** Presses a button, and gives the body that it sent. */
export async function press(page, name) {
  const [sent] = await Promise.all([
    page.waitForRequest((each) => each.method() !== "GET"),
    button(page, name).click(),
  ]);
  return sent.postDataJSON();
}
