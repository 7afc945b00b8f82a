/** Requests as component state. */

import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "./client";

export type Load<Data> = { data?: Data; error?: string; loading: boolean; reload: () => void };
type Outcome<Data> = { subject: object; attempt: number; data?: Data; error?: string };

/**
 * Loads now, and whenever `inputs` change. Data loaded for other inputs is never returned, so that
 * one patient's chart cannot show under another's name; `keep` allows it, for search as you type.
 */
export function useLoad<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  inputs: unknown[],
  { keep = false } = {},
): Load<Data> {
  const subject = useMemo(() => ({ load }), inputs);
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<Outcome<Data>>();
  useEffect(() => {
    const request = new AbortController();
    const settle = (result: Partial<Outcome<Data>>) =>
      request.signal.aborted || setOutcome({ subject, attempt, ...result });
    subject.load(request.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error: messageOf(error) }),
    );
    return () => request.abort();
  }, [subject, attempt]);
  const loading = outcome?.subject !== subject || outcome.attempt !== attempt;
  return {
    data: keep || outcome?.subject === subject ? outcome?.data : undefined,
    error: loading ? undefined : outcome?.error,
    loading,
    reload: () => setAttempt((count) => count + 1),
  };
}

/** Something that the user sets off, such as saving a form. */
export function useAction<Inputs extends unknown[]>(act: (...inputs: Inputs) => Promise<unknown>) {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run = async (...inputs: Inputs) => {
    setState({ busy: true });
    try {
      await act(...inputs);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
    }
  };
  return { ...state, run };
}

/** A value, once it has stopped changing. */
export function useSettled<Value>(value: Value, milliseconds = 200): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
