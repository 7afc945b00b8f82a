/** The server's API, typed from its OpenAPI document. */

import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
type Fault = { loc: (string | number)[]; msg: string };

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const api = createClient<paths>({ baseUrl: "." });

/** The body of a reply. Anything else is thrown, with a message fit to show. */
export async function call<Data>(
  request: Promise<{ data?: Data; error?: unknown; response: Response }>,
): Promise<Data> {
  const { data, error, response } = await request.catch((failure) => {
    if (!(failure instanceof TypeError)) throw failure;
    throw new ApiError("MedGate cannot be reached. Check your connection.", 0);
  });
  if (response.ok) return data as Data;
  throw new ApiError(explain(error) ?? `The server answered ${response.status}.`, response.status);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function explain(error: unknown): string | undefined {
  const detail = (error as { detail?: string | Fault[] } | undefined)?.detail;
  if (!Array.isArray(detail)) return detail;
  return detail.map(({ loc, msg }) => `${loc.slice(1).join(".")}: ${msg}.`).join(" ");
}
