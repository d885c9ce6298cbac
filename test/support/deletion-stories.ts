// Stories about a repository whose objects are dropped, moved, protected, refused and broken. Nothing here has I/O.
//
// The tracks `left` and `right` read the folders of their names. `left` may declare an inner track, under one of two
// names, which reads the folder `inner`.
import fc from 'fast-check';
import { configMap, filesOf, secret } from './manifests.ts';
import { PROTECTIONS, withMetadata } from './pruning.ts';

export const NAMES = ['alpha', 'beta', 'gamma', 'token', 'frozen'];
export const FOLDERS = ['left', 'right', 'inner'];
/** Git and people use different marks, so that a commit never takes away what a person set. */
export const GIT_MARKS = ['own', 'helm'];
export const HAND_MARKS = ['flux-label', 'argo-delete'];

/** `inner` names the inner track. An object is `{ folder, value, mark, fault }`, or undefined once it is dropped. */
export type Tree = { inner?: string; objects: Record<string, object | undefined> };

export const kindOf = (name: string) => (name === 'token' ? 'Secret' : 'ConfigMap');

/** Whether a track reads the object's file. */
export const isDeclared = ({ inner, objects }: Tree, name: string) =>
  objects[name] !== undefined && (objects[name].folder !== 'inner' || inner !== undefined);

export function hasMark({ metadata }, marks: string[]) {
  return marks.some((mark) =>
    Object.entries(PROTECTIONS[mark]).every(([map, entries]) =>
      Object.entries(entries).every(([key, value]) => metadata[map]?.[key] === value),
    ),
  );
}

function fileOf(name: string, { folder, value, mark, fault }) {
  const plain = (name === 'token' ? secret : configMap)(name, { key: value });
  const annotations = { 'faros.pusher.com/update-strategy': 'recreate' };
  const object = name === 'frozen' ? { ...withMetadata(plain, { annotations }), immutable: true } : plain;
  const marked = withMetadata(object, PROTECTIONS[mark] ?? {});
  const [[file, text]] = Object.entries(
    filesOf([fault === 'refused' ? { ...marked, dataz: {} } : marked], folder),
  );
  return { [file]: fault === 'broken' ? `${text}key: [unclosed\n` : text };
}

/** The changes of a commit that leaves exactly this tree. */
export function filesOfTree({ inner, objects }: Tree, innerTrack: (name: string) => object) {
  return Object.assign(
    {},
    // Git has no empty folders, and a missing one is a doubt that stops a prune.
    ...FOLDERS.map((folder) => ({ [folder]: null, [`${folder}/README`]: '' })),
    inner && filesOf([innerTrack(inner)], 'left'),
    ...NAMES.map((name) => objects[name] && fileOf(name, objects[name])),
  );
}

export function changed(tree: Tree, { name, drop, inner, ...fields }): Tree {
  if (!name) return { ...tree, inner: inner ?? undefined };
  const object = drop ? undefined : { folder: 'left', value: 'one', ...tree.objects[name], ...fields };
  return { ...tree, objects: { ...tree.objects, [name]: object } };
}

/** The last commit of every story. It changes each object, which ends the drift that Report leaves. */
export function mended({ inner, objects }: Tree): Tree {
  const entries = Object.entries(objects).map(([name, object]) => [
    name,
    object && { folder: object.folder, value: 'last', mark: name === 'frozen' ? null : object.mark },
  ]);
  return { inner, objects: Object.fromEntries(entries) };
}

const record = (fields) => fc.record(fields, { noNullPrototype: true });
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const name = fc.constantFrom(...NAMES);
const folder = fc.constantFrom(...FOLDERS);
const value = fc.constantFrom('one', 'two', 'three');

const change = weighted(
  [4, record({ name, drop: fc.constant(true) })],
  [4, record({ name, folder })],
  [1, record({ name, value })],
  [2, record({ name: fc.constant('frozen'), value })],
  [2, record({ name, mark: fc.constantFrom(...GIT_MARKS, null) })],
  [4, record({ name, fault: fc.constantFrom('refused', 'refused', 'broken', null) })],
  [3, record({ inner: fc.constantFrom('inner-a', 'inner-b', null) })],
);

/** A commit that is `hurried` is followed by the next step at once, before the tracks have come to rest. */
const step = weighted(
  [
    7,
    record({
      commit: fc.array(change, { minLength: 1, maxLength: 3 }),
      hurried: fc.constantFrom(true, false, false),
    }),
  ],
  [2, record({ protect: name, mark: fc.constantFrom(...HAND_MARKS) })],
  [1, record({ hotfix: fc.constant(true) })],
  [1, record({ end: fc.constantFrom('stop', 'kill'), downForSteps: fc.nat(2) })],
);

export const deletionStory = record({
  first: record({
    inner: fc.constant('inner-a'),
    objects: record(Object.fromEntries(NAMES.map((name) => [name, record({ folder, value })]))),
  }),
  steps: fc.array(step, { minLength: 12, maxLength: 12 }),
});
