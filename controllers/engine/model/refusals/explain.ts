// The API server's most common refusals, in plain words. Each keeps the word that people search for.
import { abridge, ApiError } from '../../../../internal/kube/errors.ts';
import { firstFew, truncate } from '../../../../internal/text.ts';

/** A pattern, and the sentence for its groups. */
type Translation = [RegExp, (...groups: string[]) => string];

function translate(translations: Translation[], text: string): string {
  for (const [pattern, sentence] of translations) {
    const match = pattern.exec(text);
    if (match) return sentence(...Array.from(match.slice(1), (group: string | undefined) => group ?? ''));
  }
  return text;
}

const TYPES = new Map([
  ['numeric', 'a number, without quotes'],
  ['boolean', 'true or false, without quotes'],
  ['string', 'a string: put the value in quotes'],
]);

/** Where a manifest does not fit the schema. The value is left out, as it comes in Go's notation. */
const SCHEMA_ERRORS: Translation[] = [
  [/^\.(.*): field not declared in schema$/s, (field) => `unknown field ${field}`],
  [
    /^\.(.*?): expected (numeric|boolean|string|list|map)\b/s,
    (field, type) => `wrong type: ${field} must be ${TYPES.get(type) ?? `a ${type}`}`,
  ],
  [
    /^\.(.*?): duplicate entries for key \[(.*)\]$/s,
    (field, key) => `${field} has duplicate entries for ${key}`,
  ],
  [/^\.(.*)/s, (rest) => rest],
];

function plainRule(rule: string): string {
  return rule
    .replace(/ \((e\.g\. .*)?regex used for validation is '.*'\)$/s, '')
    .replace(/^an? (DNS-1035 label|lowercase RFC 1123 \w+|valid label) must/, 'it must')
    .replaceAll('alphanumeric characters', 'letters and digits')
    .replaceAll('an alphanumeric character', 'a letter or digit')
    .replaceAll('an alphabetic character', 'a letter');
}

const immutable = (field: string) =>
  `the field is immutable, so ${field} cannot change: undo the change, or have the resource recreated`;

/** The fields on the changed lines of a diff, which is in Go's notation or, from Kubernetes 1.34, in JSON. */
function changedIn(diff: string): string[] {
  const names = [...diff.matchAll(/^[-+]\s+"?([A-Z]\w*)"?:/gm)].map(([, name = '']) =>
    name.replace(/^[A-Z]+?(?=[A-Z][a-z]|$)|^[A-Z](?=[a-z])/, (start) => start.toLowerCase()),
  );
  return [...new Set(names)];
}

/** To recreate a claim or a volume would lose its data. */
function immutableStorage(what: string, diff: string): string {
  const fields = firstFew(changedIn(diff)) || 'it';
  return `the ${what} is immutable, so ${fields} cannot change: undo the change, or declare a claim with a new name and copy the data there`;
}

/** One finding of a validation. */
const FIELD_ERRORS: Translation[] = [
  [/^(\S+): Required value(: .*)?$/s, (field, detail) => `${field} is required${detail}`],
  [/^(\S+): Duplicate value: (.*)/s, (field, value) => `${field} has the duplicate value ${value}`],
  [/^(\S+): Invalid value: .*: (?:field is immutable|is immutable|may not change once set)$/s, immutable],
  [/^(\S+): Forbidden: field is immutable when `immutable` is set$/, immutable],
  [
    /^spec: Forbidden: spec is immutable after creation except resources\.requests(.*)/s,
    (diff) => immutableStorage("claim's spec", diff),
  ],
  [
    /^spec\.persistentvolumesource: Forbidden: \S+ is immutable after creation(.*)/s,
    (diff) => immutableStorage("volume's source", diff),
  ],
  [
    /^spec: Forbidden: updates to statefulset spec for fields other than (.*) are forbidden$/,
    (fields) => `the spec is immutable: changes are forbidden, except to ${fields.replaceAll("'", '')}`,
  ],
  [
    /^(\S+): Too long: (?:may not be more than|must have at most) (\d+) bytes$/,
    (field, most) => `${field === '[]' ? 'the data' : field} is too large: the limit is ${most} bytes`,
  ],
  [
    /^metadata\.name: Invalid value: ("(?:[^"\\]|\\.)*"|\(hidden\)): (.*)/s,
    (name, rule) => `invalid name ${name}: ${plainRule(rule)}`,
  ],
  [
    /^(\S+): Invalid value: ("(?:[^"\\]|\\.)*"|[^\s{[]+): (.*)/s,
    (field, value, rule) => `${field} has the invalid value ${truncate(value, 80)}: ${plainRule(rule)}`,
  ],
];

/** Matches a quoted value whole, so that no separator is found within one. */
const QUOTED_OR_SEPARATOR =
  /"(?:[^"\\]|\\.)*"|, (?=[^\s"]+: (?:(?:Required|Invalid|Duplicate|Unsupported) value|Forbidden|Too \w+|Not found))/g;

function fieldErrors(text: string): string[] {
  const list = /^\[(?!\]: )(.*)\]$/s.exec(text)?.[1];
  if (list === undefined) return [text];
  return list
    .replace(QUOTED_OR_SEPARATOR, (match) => (match === ', ' ? '\0' : match))
    .split('\0')
    .filter((error) => !error.includes('some validation rules were not checked'));
}

const listOf = (translations: Translation[], errors: string[]) =>
  firstFew([...new Set(errors.map((error) => translate(translations, error)))], 5, '; ');

const WEBHOOK_FAILURE = /^Internal error occurred: failed calling webhook "([^"]*)"(.*)/s;
const WEBHOOK_TIMEOUT = /deadline exceeded|Client\.Timeout|i\/o timeout|handshake timeout/;

function webhookFailure(name: string, detail: string): string {
  // The addresses differ from call to call, and would make each failure look like another.
  const cause = detail.replace(
    /^: (failed to call webhook: )?(Post "[^"]*": )?((dial|read|write) tcp \S+: )?/,
    '',
  );
  const what = WEBHOOK_TIMEOUT.test(detail)
    ? 'did not answer before its timeout'
    : detail.startsWith(':')
      ? `is unreachable or broken (${truncate(cause, 200)})`
      : `failed${detail}`;
  return `the admission webhook "${name}" ${what}: repair it, or remove its configuration`;
}

const tooLarge = () => 'the object is too large for the cluster to store: split it';

const REFUSALS: Translation[] = [
  [
    /^failed to create typed patch object \(.*?\): (?:errors:\n +)?(.*)/s,
    // The server lists these in another order each time, which would make each retry look like news.
    (errors) => listOf(SCHEMA_ERRORS, errors.split(/\n +/).sort()),
  ],
  [
    /^failed to convert new object .*: quantities must match/s,
    () => 'a quantity is invalid: write it as in 500m, 2 or 128Mi',
  ],
  [
    /^failed to convert new object .*: cannot convert float64 to int/s,
    () => 'wrong type: a whole number has a fraction',
  ],
  [/^[\w.-]+ "[^"]*" is invalid: (.*)/s, (errors) => listOf(FIELD_ERRORS, fieldErrors(errors))],
  [
    /^namespaces ("[^"]*") not found$/,
    (name) => `the namespace ${name} was not found: create the namespace, or declare it`,
  ],
  [
    /^\S+ (?:"[^"]*" )?is forbidden: User ("[^"]*") cannot (\w+) resource "([^"]*)" in API group "([^"]*)" (in the namespace "[^"]*"|at the cluster scope)(.*)/s,
    (user, verb, resource, group, place, detail) =>
      `forbidden by RBAC: ${user} cannot ${verb} ${resource}${group && `.${group}`} ${place}${detail}: grant that right`,
  ],
  [
    /^\S+ "[^"]*" is forbidden: exceeded quota: (\S+), requested: (.*), used: (.*), limited: (.*)/,
    (name, wanted, used, limit) =>
      `forbidden, as it exceeded quota "${name}": it needs ${wanted}, with ${used} in use and a limit of ${limit}`,
  ],
  [
    /^\S+ "[^"]*" is forbidden: violates PodSecurity ("[^"]*"): (.*)/s,
    (level, rules) =>
      `forbidden by the namespace's PodSecurity ${level}: ${rules.replace(/[^,(]*\(([^()]* must [^()]*)\)(, )?/g, (_, fix: string, more?: string) => fix + (more ? '; ' : ''))}`,
  ],
  [
    /^admission webhook ("[^"]*") denied the request(.*)/s,
    (name, why) => `the admission webhook ${name} denied the request${why}`,
  ],
  [/^\S+ "[^"]*" is forbidden: (ValidatingAdmissionPolicy .*)/s, (denial) => `forbidden: the ${denial}`],
  [WEBHOOK_FAILURE, webhookFailure],
  [/^(?:etcdserver: request is too large|Request entity too large|rpc error: .* larger than max)/, tooLarge],
];

/**
 * The refusal as a short sentence that does not name the object. One that is not known stays as it is. Redact a
 * Secret's before this, and classify by the original.
 */
export function explainRefusal(message: string): string {
  return abridge(translate(REFUSALS, message));
}

export const isWebhookFailure = ({ message }: ApiError) => WEBHOOK_FAILURE.test(message);

export function isWebhookTimeout(error: unknown): boolean {
  return error instanceof ApiError && WEBHOOK_TIMEOUT.test(WEBHOOK_FAILURE.exec(error.message)?.[2] ?? '');
}
