// How the modules of the clouds ask a token service, or the person's command line.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as z from 'zod';
import { tryParseJson } from '../json.ts';
import { codeOf, SourceError } from '../sources/errors.ts';
import { HttpError, requestJson } from '../sources/http/json-request.ts';
import { messageOf } from '../text.ts';
import type { Account } from './types.ts';

export const TIMEOUT_MS = 15_000;

/** It goes into a header or an environment variable. */
export const tokenText = z.string().regex(/^[!-~]+$/);

export const inSeconds = (seconds: number) => Date.now() + seconds * 1000;

/** Unchecked, so only for a token that has come from its issuer. */
export const claimsOf = (token: string) =>
  tryParseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());

export function annotationOf({ annotations }: Account, key: string, form: RegExp, example: string): string {
  const value = annotations[key]?.trim() ?? '';
  if (!form.test(value)) throw new SourceError(`it needs the annotation ${key}, with ${example}`);
  return value;
}

export const unreachable = (host: string, error: unknown, signal: AbortSignal) =>
  new SourceError(`${host}: ${signal.aborted ? `no answer in ${TIMEOUT_MS / 1000}s` : messageOf(error)}`);

/** Of a refusal only the code is told, since the rest may repeat a token. */
export function refusal(host: string, status: number, code: string | undefined, advice: string): SourceError {
  const answer = `${host} answered HTTP ${status}${code && /^[\w.]{1,60}$/.test(code) ? ` (${code})` : ''}`;
  return new SourceError(status >= 500 || status === 429 ? answer : `${answer}; ${advice}`);
}

interface Question {
  url: string;
  body?: URLSearchParams | object;
  bearer?: string;
  /** What to check after a refusal. */
  advice: string;
}

const ERROR_CODES = [/\b(AADSTS\d+)/, /"(?:status|code|error)":\s*"([A-Za-z_]{1,40})"/];

export async function ask<T>(
  { body, bearer, advice, ...question }: Question,
  answer: z.ZodType<T>,
): Promise<T> {
  const url = new URL(question.url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const isForm = body instanceof URLSearchParams;
  const text = await requestJson({
    url,
    signal,
    body: isForm ? body.toString() : body && JSON.stringify(body),
    headers: {
      ...(isForm && { 'content-type': 'application/x-www-form-urlencoded' }),
      ...(bearer && { authorization: `Bearer ${bearer}` }),
    },
  }).catch((error: unknown) => {
    if (!(error instanceof HttpError)) throw unreachable(url.host, error, signal);
    const code = ERROR_CODES.map((form) => form.exec(error.reply.text)?.[1]).find(Boolean);
    throw refusal(url.host, error.reply.status, code, advice);
  });
  const parsed = answer.safeParse(tryParseJson(text));
  if (!parsed.success) throw new SourceError(`the answer of ${url.host} cannot be read`);
  return parsed.data;
}

/** What a cloud's command line prints. No argument may come from a track or its files. */
export async function askProgram<T>(
  { program, args, env, logIn }: { program: string; args: string[]; env?: NodeJS.ProcessEnv; logIn: string },
  answer: z.ZodType<T>,
): Promise<T> {
  const options = { env: { ...process.env, ...env }, timeout: 2 * TIMEOUT_MS };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error: unknown) => {
    throw new SourceError(
      codeOf(error) === 'ENOENT'
        ? `${program} is not on the PATH; install it, and run ${logIn}`
        : `${program} gave no token; run ${logIn}`,
    );
  });
  const parsed = answer.safeParse(tryParseJson(stdout));
  if (!parsed.success) throw new SourceError(`what ${program} printed cannot be read; update it`);
  return parsed.data;
}
