import { gunzipSync, gzipSync } from 'node:zlib';
import { isObject, type JsonObject, tryParseJson } from '../../../internal/json.ts';
import { parseObject } from '../../../internal/render/manifests/yaml.ts';

/** Base64 adds a third, and etcd takes 1.5 MiB. Smaller manifests stay readable with `base64 -d`. */
const COMPRESS_ABOVE_BYTES = 768 * 1024;
const MOST_BYTES = 16 * 1024 * 1024;

export function encodeData(json: string): string {
  const bytes = Buffer.from(json);
  return (bytes.length > COMPRESS_ABOVE_BYTES ? gzipSync(bytes) : bytes).toString('base64');
}

/** Reads a child's `spec.data`. Its errors never quote the data. */
export function decodeData(data: string): JsonObject {
  const bytes = Buffer.from(data, 'base64');
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  const text = (isGzip ? gunzipSync(bytes, { maxOutputLength: MOST_BYTES }) : bytes).toString();
  // What a track writes is JSON, which needs no YAML parser.
  const json = tryParseJson(text);
  return isObject(json) ? json : parseObject(text);
}

/** For where a child whose data is damaged counts as one with an empty manifest. */
export function decodeDataOrEmpty(data: string): JsonObject {
  try {
    return decodeData(data);
  } catch {
    return {};
  }
}
