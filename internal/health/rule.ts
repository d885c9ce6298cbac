import { isObject, listAt, numberAt, stringAt, type Json, type JsonObject } from '../json.ts';
import { printable, truncate } from '../text.ts';

export interface Health {
  state: 'Healthy' | 'Progressing' | 'Failed';
  /** Empty when Healthy. It does not name the object. */
  message: string;
}

export type Rule = (object: JsonObject) => Health;

export const MAX_MESSAGE_LENGTH = 200;

export const HEALTHY: Health = Object.freeze({ state: 'Healthy', message: '' });
export const UNOBSERVED = Object.freeze(progressing('its controller has not seen the latest spec'));

export function progressing(message: string): Health {
  return { state: 'Progressing', message: oneLine(message) };
}

export function failed(message: string): Health {
  return { state: 'Failed', message: oneLine(message) };
}

function oneLine(message: string): string {
  return truncate(printable(message), MAX_MESSAGE_LENGTH);
}

/** A few controllers write a condition's status as a boolean. */
export function conditionsIn(status: Json | undefined): JsonObject[] {
  return listAt(status, 'conditions')
    .filter(isObject)
    .map((entry) =>
      typeof entry.status === 'boolean' ? { ...entry, status: entry.status ? 'True' : 'False' } : entry,
    );
}

/** The condition of this type, provided that it has this status where one is given. */
export function condition(
  object: JsonObject,
  type: string,
  status?: 'True' | 'False',
): JsonObject | undefined {
  return conditionsIn(object.status).find(
    (entry) => entry.type === type && (status === undefined || entry.status === status),
  );
}

/** The `message` beside a reason is left out: it may hold times, attempt counts or values from a Secret. */
export function withReason(text: string, source: Json | undefined): string {
  const reason = stringAt(source, 'reason');
  return reason ? `${text} (${reason})` : text;
}

/** Whether a status or condition says that it describes an earlier spec. */
export function isStale(object: JsonObject, report: Json | undefined): boolean {
  // Some kinds, such as Argo's Rollout, hold the number as text.
  const text = stringAt(report, 'observedGeneration') ?? '';
  const observed = /^\d+$/.test(text) ? Number(text) : numberAt(report, 'observedGeneration');
  return observed !== undefined && observed < (numberAt(object, 'metadata', 'generation') ?? 0);
}
