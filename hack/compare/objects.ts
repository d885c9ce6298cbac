// Compares two lists of objects as the API server would store them.
import { formatPointer, type Path } from '../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  objectAt,
  stringAt,
} from '../../internal/json.ts';

const SET_BY_SERVER = ['creationTimestamp', 'uid', 'resourceVersion', 'generation'];

/** Written apart from the renderer's own clean-up, so that a fault in that shows here. */
function asStored(object: JsonObject): JsonObject {
  const texts = (map: Json | undefined, encode = (text: string) => text): JsonObject =>
    Object.fromEntries(
      Object.entries(objectAt(map)).map(([key, text = null]) => [
        key,
        typeof text === 'string' ? encode(text) : (text ?? ''),
      ]),
    );
  const metadata = objectAt(object, 'metadata');
  const stored: JsonObject = {
    ...object,
    status: undefined,
    metadata: {
      ...metadata,
      ...Object.fromEntries(SET_BY_SERVER.map((key) => [key, undefined])),
      namespace: metadata.namespace ?? '',
      labels: texts(metadata.labels),
      annotations: texts(metadata.annotations),
    },
  };
  if (object.apiVersion !== 'v1' || object.kind !== 'Secret') return stored;
  const data = {
    ...texts(object.data, (text) => Buffer.from(text, 'base64').toString('base64')),
    ...texts(object.stringData, (text) => Buffer.from(text).toString('base64')),
  };
  return { ...stored, data, stringData: undefined };
}

/** An object that is printed twice is stored once. */
const eachOnce = (objects: JsonObject[]) => [
  ...new Map(objects.map((one) => [canonicalJson(one), one])).values(),
];

function differingPaths(a: Json | undefined, b: Json | undefined, path: Path): Path[] {
  if (a === undefined || b === undefined) return a === b ? [] : [path];
  const keys =
    isObject(a) && isObject(b)
      ? Object.keys({ ...a, ...b })
      : Array.isArray(a) && Array.isArray(b) && a.length === b.length
        ? [...a.keys()]
        : undefined;
  if (!keys) return jsonEqual(a, b) ? [] : [path];
  return [...keys].flatMap((key) => differingPaths(at(a, key), at(b, key), [...path, key]));
}

/** Each place where they differ, as `Kind #2 /spec/replicas`. Objects pair by their order within a kind, since a name may be random. */
export function differences(expected: JsonObject[], actual: JsonObject[]): string[] {
  const kindOf = (object: JsonObject) => stringAt(object, 'kind') ?? '';
  return [...new Set([...expected, ...actual].map(kindOf))].flatMap((kind) => {
    const [a = [], b = []] = [expected, actual].map((all) =>
      eachOnce(all.filter((one) => kindOf(one) === kind).map(asStored)),
    );
    if (a.length !== b.length) return [`${kind}: ${a.length} expected, ${b.length} rendered`];
    return a.flatMap((one, index) =>
      differingPaths(one, b[index], []).map((path) => `${kind} #${index + 1} ${formatPointer(path)}`),
    );
  });
}
