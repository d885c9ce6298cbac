// Turns an ImagePolicy and its ImageRepository into an entry of a track's images.
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { describe } from '../../../../controllers/engine/index.ts';
import { fullName } from '../../../../internal/images/names.ts';
import type { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import { type ImagePolicySpec, imagePolicySpec, imageRepositorySpec, readSpec } from '../read/specs.ts';
import { credentialsOf } from './credentials.ts';
import { findSource } from './sources.ts';

const DIGITS = String.raw`(?:\\d|\[0-9\])`;
/** Flux's default, which no rule of a track takes either. */
const SIGNATURES = String.raw`^.*\.sig$`;

/** Undefined where a track's rule could choose another tag. */
function ruleOf({
  policy,
  filterTags: { pattern = '', extract = '' } = {},
  digestReflectionPolicy,
}: ImagePolicySpec): Omit<ImageSpec, 'name'> | undefined {
  const tag = /^\^((?:[\w-]|\\\.)+)\$$/.exec(pattern)?.[1]?.replaceAll('\\', '');
  if (tag) return digestReflectionPolicy === 'Always' ? { tag } : undefined;
  if (policy.semver) return pattern ? undefined : { range: policy.semver.range };
  if (((policy.numerical ?? policy.alphabetical)?.order ?? 'asc') !== 'asc') return undefined;
  // A track compares digits as numbers, which is the alphabet's order only at a fixed width.
  const number = policy.numerical
    ? String.raw`(?:${DIGITS}|\[1-9\]|\.)(?:${DIGITS}|[+*]|\{[\d,]+\})*`
    : String.raw`${DIGITS}\{\d+\}`;
  const group = /^\$\{?([a-z]\w*)\}?$/i.exec(extract)?.[1];
  const place = group
    ? new RegExp(String.raw`\(\?P?<${group}>(${number})\)`)
    : new RegExp(String.raw`(?<=^\^)(${number})(?=\$$)`);
  return place.test(pattern) && (group ?? !extract)
    ? { pattern: pattern.replace(place, '(?<order>$1)') }
    : undefined;
}

/** Whatever keeps it from being converted is a fault in `notes`. */
export async function imageOf(context: Context, policy: FluxObject, notes: Notes) {
  const spec = readSpec(imagePolicySpec, policy, notes, 'actual');
  const source =
    spec && findSource(context, policy, { kind: 'ImageRepository', ...spec.imageRepositoryRef }, notes);
  const repository = source && readSpec(imageRepositorySpec, source, notes, 'actual');
  if (!repository) return undefined;
  const rule = ruleOf(spec);
  if (!rule)
    notes.fault('no rule of a track is sure to choose the same tag as its spec.policy and spec.filterTags');
  if (spec.suspend === true || repository.suspend) notes.fault('it is suspended');
  if (repository.insecure === true || repository.exclusionList.some((pattern) => pattern !== SIGNATURES))
    notes.fault(`the ${describe(source)} has insecure or an exclusionList`);
  if (source.namespace !== policy.namespace)
    notes.fault(`the ${describe(source)} is in another namespace, which may refuse it`);
  const { image: name } = repository;
  const credentials = await credentialsOf(context, source, repository, notes, `oci://${fullName(name)}`);
  return {
    entry: { name, ...rule },
    login: credentials?.secret && { host: fullName(name).replace(/\/.*/, ''), ...credentials.secret },
    cloudIdentity: credentials?.cloudIdentity,
  };
}
