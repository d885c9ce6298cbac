// Has a track follow the images that Flux's automation kept up to date in Git.
import { posix } from 'node:path';
import { describe, objectOf } from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { fullName, nameIn } from '../../../../internal/images/names.ts';
import { withValue } from '../../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  type Json,
  type JsonObject,
  leaves,
  listAt,
  objectAt,
  stringAt,
} from '../../../../internal/json.ts';
import { replaceImages } from '../../../../internal/render/images.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import { subPathOf } from '../../manifests.ts';
import { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import { standInSource } from '../read/checkout.ts';
import { type Marker, markersBelow, markersOn } from '../read/markers.ts';
import type { FluxObject } from '../read/objects.ts';
import { accountOf, type Draft } from './common.ts';
import { oneIdentity } from './identity.ts';
import { imageOf } from './image-policy.ts';

/** The ImageUpdateAutomations that rewrite a marker, and whether each pushes to the branch that it reads. */
function automationsOf(context: Context, marker: Marker): { isDirect: boolean }[] {
  const { objects } = context;
  const policy = objects.find(marker.policy);
  return objects.all('ImageUpdateAutomation').flatMap(({ namespace, actual: { spec } }) => {
    const name = {
      kind: 'GitRepository',
      namespace: stringAt(spec, 'sourceRef', 'namespace') ?? namespace,
      name: stringAt(spec, 'sourceRef', 'name') ?? '',
    };
    const source = (objects.find(name) ?? standInSource(context, name))?.actual.spec;
    const isActive =
      namespace === policy?.namespace &&
      at(spec, 'suspend') !== true &&
      repositoryKey(stringAt(source, 'url') ?? '') === repositoryKey(marker.repository) &&
      !posix
        .relative(`/${subPathOf(stringAt(spec, 'update', 'path'))}`, `/${marker.file}`)
        .startsWith('..') &&
      Object.entries(objectAt(spec, 'policySelector', 'matchLabels')).every(
        ([key, value]) => at(policy.actual, 'metadata', 'labels', key) === value,
      );
    const branchIn = (ref: JsonObject) => leaves(ref.branch ?? ref.name)[0]?.replace('refs/heads/', '');
    const read = branchIn(objectAt(spec, 'git', 'checkout', 'ref')) ?? branchIn(objectAt(source, 'ref'));
    const isDirect =
      (stringAt(spec, 'git', 'push', 'branch') ?? read) === read &&
      read === marker.branch &&
      !at(spec, 'git', 'push', 'refspec') &&
      !at(spec, 'policySelector', 'matchExpressions');
    return isActive ? { isDirect } : [];
  });
}

/** The references to the image that a track's `images` would replace in the Kustomization's objects. */
function usesOf({ files }: FluxObject, name: string): string[] {
  return (files?.workloads ?? []).flatMap((manifest) => {
    const replaced = structuredClone(objectOf(manifest));
    replaceImages(replaced, [{ name, revision: '@' }]);
    const after = leaves(replaced);
    return leaves(objectOf(manifest)).filter((text, index) => text !== after[index]);
  });
}

/** Why `images` would change other fields of a Kustomization's objects than the markers do. */
function whyNotInPlace(object: FluxObject, name: string, markers: Marker[]): string | undefined {
  if (markers.some(({ path }) => !/^(image|newName|newTag|digest)$/.test(String(path.at(-1)))))
    return "one of its markers is not on a container's image";
  const isMarked = (image: string) =>
    markers.some(({ part, value, isRepeated }) =>
      part
        ? `${image}@`.includes(`:${value}@`) || image.endsWith(`@${value}`)
        : image === value && !isRepeated,
    );
  return usesOf(object, name).every(isMarked)
    ? undefined
    : 'not every container with that image has its marker';
}

/** An overlay may have replaced the marked value. */
const isStillThere = (actual: Json | undefined, { value }: Marker) =>
  typeof actual === 'string' ? actual.includes(value) : actual === Number(value);

const isInValues = ({ path }: Marker) => path[0] === 'spec' && path[1] === 'values';

/** Returns false where a marked value is not among the track's own. */
function putVariable(spec: JsonObject, variable: string, markers: Marker[]): boolean {
  const pathOf = ({ path }: Marker) => path.slice(1);
  if (!markers.every((marker) => isInValues(marker) && at(spec.helm, ...pathOf(marker)) === marker.value))
    return false;
  for (const marker of markers.filter(({ part }) => part !== 'name')) {
    const suffix = marker.part ? `_${marker.part.toUpperCase()}` : '';
    spec.helm = withValue(objectAt(spec.helm), pathOf(marker), `\${${variable}${suffix}}`);
  }
  return true;
}

/** Adds the policy to the spec, or says in `notes` why not. */
async function addPolicy(
  context: Context,
  object: FluxObject,
  spec: JsonObject,
  markers: [Marker, ...Marker[]],
  notes: Notes,
) {
  const policy = context.objects.find(markers[0].policy);
  const image = policy && (await imageOf(context, policy, notes));
  if (!image) return;
  const { entry, login, cloudIdentity } = image;
  const isChart = object.kind === 'HelmRelease';
  const isOwn = ({ file }: Marker) => object.files?.workloads.some((manifest) => manifest.file === file);
  const isUnused = !isChart && usesOf(object, entry.name).length === 0;
  // The folder's files may be another unit's.
  if (isUnused && markers.every((marker) => !marker.isOnUnit && !isOwn(marker))) {
    notes.faults.clear();
    notes.remarks.clear();
    return;
  }
  const images = listAt(spec, 'images');
  const reasons = [
    isUnused ? 'no container has its image' : !isChart && whyNotInPlace(object, entry.name, markers),
    markers.some((marker) => automationsOf(context, marker).every(({ isDirect }) => !isDirect)) &&
      'its automation pushes to another branch or selects by expression, and a track would deploy each image unreviewed',
    images.some((other) => fullName(nameIn(stringAt(other, 'name') ?? '')) === fullName(entry.name)) &&
      'another policy is for the same image',
    (login ?? cloudIdentity) &&
      policy.namespace !== object.namespace &&
      accountOf(context, object) &&
      "a tenant's track would get the login of another namespace",
    spec.verify !== undefined &&
      !/^(?!oci:)./.test(stringAt(spec, 'repository') ?? '') &&
      'the track would take only images by the signers of its source',
  ];
  for (const reason of reasons) if (reason) notes.fault(reason);
  const identity = oneIdentity(notes, spec.cloudIdentity, cloudIdentity);
  const variable = isChart
    ? `IMAGE_${policy.name.toUpperCase().replace(/\W/g, '_').slice(0, 50)}`
    : undefined;
  if (notes.converted && variable && !putVariable(spec, variable, markers))
    notes.fault("one of its markers is not among the track's values");
  if (!notes.converted) return;
  const logins = new Map(
    [...listAt(spec, 'logins'), ...(login ? [login] : [])].map((one) => [canonicalJson(one), one]),
  );
  Object.assign(spec, {
    images: [...images, { ...entry, variable }],
    cloudIdentity: identity,
    logins: logins.size > 0 ? [...logins.values()] : undefined,
  });
  notes.remark(
    "images follows Flux's image policies with no commit, and adds each digest, so the pods restart once. To take over without that, add images afterwards",
  );
}

export async function addImages(
  context: Context,
  object: FluxObject,
  { spec, source }: Draft,
): Promise<void> {
  if (context.objects.all('ImageUpdateAutomation').length === 0) return;
  const isActive = (marker: Marker) => automationsOf(context, marker).length > 0;
  const activeOn = async (one: FluxObject | undefined) =>
    (await markersOn(one)).filter(
      (marker) => isActive(marker) && isStillThere(at(one?.actual, ...marker.path), marker),
    );
  const own = await activeOn(object);
  for (const { policy } of spec ? await activeOn(source) : own)
    object.notes.fault(
      `the ${describe(policy)} updates ${spec ? 'its source' : 'it'} in Git, which no track would follow: give the track a range of versions`,
    );
  if (!spec) return;
  const markers = [...own, ...(await markersBelow(object)).filter(isActive)];
  for (const group of groupBy(markers, ({ policy }) => describe(policy))) {
    const notes = new Notes();
    await addPolicy(context, object, spec, group, notes);
    const about = `the ${describe(group[0].policy)} is not converted, as ${[...notes.faults].join('; ')}`;
    if (notes.converted) object.notes.include(notes);
    // A track reads the folder that the automation commits to, but never the unit's own file.
    else if (group.some(({ isOnUnit }) => isOnUnit)) object.notes.fault(`${about}: set images by hand`);
    else
      object.notes.remark(
        `${about}: keep Flux's image automation, whose commits the track applies, or set images by hand`,
      );
  }
}
