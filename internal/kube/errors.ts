import { listAt, numberAt, stringAt, type Json } from '../json.ts';
import { truncate } from '../text.ts';

export class ApiError extends Error {
  constructor(
    message: string,
    /** The HTTP status, or 0 when no answer came. */
    readonly code: number,
    readonly reason = '',
    readonly causes: { reason: string; field: string }[] = [],
  ) {
    super(message);
  }

  /** From a Status object, or whatever else a server or proxy answered. */
  static from(status: Json | undefined, httpCode: number): ApiError {
    const code = numberAt(status, 'code') ?? httpCode;
    const causes = listAt(status, 'details', 'causes').map((cause) => ({
      reason: stringAt(cause, 'reason') ?? '',
      field: stringAt(cause, 'field') ?? '',
    }));
    const message = stringAt(status, 'message') ?? `the API server answered ${code}`;
    return new ApiError(message, code, stringAt(status, 'reason'), causes);
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** The object changed or went since it was read. The watch will bring the news. */
export function isStale(error: unknown): boolean {
  return hasCode(error, 404, 409);
}

/** A failed write that may have been committed all the same, or may still be. */
export function isOutcomeUnknown(error: unknown): boolean {
  return error instanceof ApiError && (error.code === 0 || error.code >= 500) && isTransient(error);
}

/** Whether the same request may succeed later with nobody doing anything. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  // Server-side apply answers 500 to a manifest that does not fit the schema, and etcd to one that is too large.
  if (
    /failed to create typed patch|unable to convert unstructured|request is too large|larger than max/.test(
      error.message,
    )
  )
    return false;
  return error.code >= 500 || [0, 401, 408, 409, 410, 429].includes(error.code);
}

/** The server can quote a whole pod template before it says what is wrong with it, so the end is kept too. */
export function abridge(message: string): string {
  return message.length <= 600
    ? message
    : `${truncate(message, 350)}${Array.from(message.slice(-250)).slice(1).join('')}`;
}

/** For `catch`: gives a stand-in for something that may not be read, and that the caller can do without. */
export function ifForbidden<T>(standIn: T): (error: unknown) => T {
  return (error) => {
    if (hasCode(error, 403)) return standIn;
    throw error;
  };
}
