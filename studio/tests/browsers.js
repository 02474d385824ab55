// Debian's browsers, with their own traffic turned off.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

function installed(name) {
  const found = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
  assert.ok(found, `${name} is not on PATH; run scripts/setup.sh test`);
  return found;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: installed("chromium"),
    // Playwright passes --no-sandbox unless told otherwise, and only root needs it.
    chromiumSandbox: process.getuid?.() !== 0,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

export function launchFirefox() {
  return firefox.launch({
    // This channel drives a stock build over WebDriver BiDi. Its profile already turns off updates and telemetry.
    channel: "moz-firefox",
    executablePath: installed("firefox-esr"),
    // A release build heeds `services.settings.server` only with this variable.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    firefoxUserPrefs: {
      "app.normandy.enabled": false,
      "browser.region.network.url": "",
      "dom.push.connection.enabled": false,
      "extensions.systemAddon.update.enabled": false,
      "network.captive-portal-service.enabled": false,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
      // Tests use addresses, so a service that is missing above has no name to reach its server by.
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "network.trr.mode": 5,
    },
  });
}
