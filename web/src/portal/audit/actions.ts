/** The log's actions in plain words. */

import { spaced } from "../words";

const ACTIONS = new Map(
  Object.entries({
    question: "Asked a question",
    gatekeeper: "Looked in the chart",
    send: "Request to a model or search",
    graph: "Opened the chart graph",
    pdf: "Opened a document",
    search: "Searched the notes",
    export: "Exported the chart",
    banner: "Opened the chart",
    timeline: "Opened the timeline",
    trends: "Opened result trends",
    "find-patient": "Searched for a patient",
    compare: "Viewed side by side",
    portal: "Tried to open the portal",
    "rate-limit": "Made too many requests",
    "break-glass": "Broke the glass",
    "break-glass.list": "Listed emergencies",
    "break-glass.review": "Reviewed an emergency",
    "consent.add": "Recorded a consent",
    "consent.replace": "Changed a consent",
    "consent.revoke": "Revoked a consent",
    "consent.list": "Listed consents",
    "policy.save": "Changed the rules",
    "key.create": "Created a key",
    "key.revoke": "Revoked a key",
    "user.create": "Added a user",
    "user.edit": "Changed a user",
    "user.password": "Set a password",
    "user.disable": "Disabled a user",
    "user.enable": "Enabled a user",
    "patient.find": "Looked up a patient",
    "patient.delete": "Deleted a patient",
    "audit.browse": "Read the log",
    "audit.verify": "Verified the log",
    "audit.export": "Exported the log",
    "audit.report": "Listed disclosures",
    "audit.payload": "Read a sent request",
    "session.end": "Signed out",
  }),
);

export function actionName(action: string): string {
  if (action.startsWith("session.start")) return "Sign-in";
  return ACTIONS.get(action) ?? spaced(action.replace(/^mcp\./, "").replaceAll(".", " "));
}
