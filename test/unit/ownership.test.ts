import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { intentToCreate, intentToUpdate, preparatoryPatch } from '../../controllers/engine/apply/intent.ts';
import {
  handEdits,
  lastWriterOf,
  ourFields,
  takeOver,
} from '../../controllers/engine/model/resource/ownership.ts';
import { readResource } from '../../controllers/engine/model/resource/resource.ts';
import { identityOf } from '../../controllers/engine/model/identity.ts';
import { parsePointer } from '../../internal/json-path.ts';
import { fieldSetOf, pointersIn, subtract, union, valuesIn, within } from '../../internal/kube/field-set.ts';
import { configMap, deployment, manifest, merge, secret } from '../support/manifests.ts';

const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 200 });

const setOf = (...pointers) => fieldSetOf(pointers.map(parsePointer));
const updater = (manager, ...pointers) => ({ manager, operation: 'Update', fieldsV1: setOf(...pointers) });
const applier = (manager, ...pointers) => ({ ...updater(manager, ...pointers), operation: 'Apply' });
const managed = (object, ...managedFields) => merge(object, { metadata: { managedFields } });

const DATA = { a: '1', b: '2', c: '3', d: '4' };
const keys = fc.subarray(Object.keys(DATA));
const inData = (names) => names.map((name) => `/data/${name}`);

describe('a field set', () => {
  const listed = (set) => pointersIn(set, { data: DATA }).sort();

  test('unites, subtracts and intersects as the sets of its leaves do', () => {
    check(keys, keys, (left, right) => {
      const [a, b] = [setOf(...inData(left)), setOf(...inData(right))];
      const having = Object.fromEntries(right.map((name) => [name, '']));
      expect(listed(union(a, b))).toEqual(inData([...new Set([...left, ...right])].sort()));
      expect(listed(subtract(a, b))).toEqual(inData(left.filter((name) => !right.includes(name))));
      expect(listed(within(a, { data: having }))).toEqual(
        inData(left.filter((name) => right.includes(name))),
      );
      expect(subtract(a, a)).toEqual({});
    });
  });

  test('keeps a leaf as a member when it gains branches', () => {
    const both = { 'f:a': { '.': {}, 'f:b': {} } };
    expect([union(setOf('/a'), setOf('/a/b')), union(setOf('/a/b'), setOf('/a'))]).toEqual([both, both]);
  });

  test('loses all that is under a subtracted leaf, and a node with only itself left', () => {
    expect(subtract(setOf('/a/b', '/c'), setOf('/a'))).toEqual(setOf('/c'));
    expect(subtract({ 'f:a': { '.': {}, 'f:b': {} } }, setOf('/a/b'))).toEqual({});
  });

  test('finds list items by key, value and index, wherever they stand', () => {
    const set = {
      'f:ports': { 'k:{"port":53,"protocol":"TCP"}': { 'f:name': {} }, 'k:{"port":1}': {} },
      'f:tags': { 'v:"y"': {}, 'i:0': {} },
    };
    const ports = [
      { port: 53, protocol: 'UDP', name: 'udp' },
      { port: 53, name: 'tcp' },
    ];
    expect(pointersIn(set, { ports, tags: ['x', 'y'] })).toEqual(['/ports/1/name', '/tags/1', '/tags/0']);
    expect(valuesIn(set, { ports: ports.toReversed() })).toEqual(valuesIn(set, { ports }));
    expect(JSON.stringify(valuesIn(set, { ports }))).toContain('"tcp"');
  });
});

describe('taking over', () => {
  const RECORD = 'kubectl.kubernetes.io/last-applied-configuration';
  const RECORD_FIELD = `/metadata/annotations/${RECORD.replace('/', '~1')}`;
  const after = (live, declared) =>
    managed(live, ...(takeOver(live, declared) ?? live.metadata.managedFields));
  const recorded = (object, record) =>
    merge(object, { metadata: { annotations: { [RECORD]: JSON.stringify(record) } } });

  test("makes every hand edit ours, leaves controllers' entries alone, and is done after one round", () => {
    const editor = fc.constantFrom('kubectl-edit', 'kubectl-patch', 'kubectl-set', 'kubectl-replace');
    check(editor, keys, keys, keys, (manager, ours, edited, theirs) => {
      const others = ['operator', 'kubectl-label', 'kubectl-rollout'].map((name) =>
        updater(name, ...inData(theirs)),
      );
      const live = managed(
        configMap('a', DATA),
        applier('gittrack', ...inData(ours)),
        updater(manager, ...inData(edited)),
        ...others,
      );
      const result = after(live, configMap('a', {}));
      expect(ourFields(result)).toEqual(setOf(...inData([...ours, ...edited])));
      expect(result.metadata.managedFields).toEqual(expect.arrayContaining(others));
      expect(handEdits(result)).toEqual({});
      expect(takeOver(result, configMap('a', {}))).toBeUndefined();
    });
  });

  test('takes from a client-side apply what it or Git declared, and never the defaults', () => {
    const entry = updater('kubectl-client-side-apply', RECORD_FIELD, ...inData(['a', 'b', 'c']));
    const live = managed(recorded(configMap('a', DATA), configMap('a', { b: '2' })), entry);
    expect(ourFields(after(live, configMap('a', { a: '1' })))).toEqual(
      setOf(RECORD_FIELD, '/data/a', '/data/b'),
    );
  });

  test("reads a Secret's recorded stringData as its data", () => {
    const entry = updater('kubectl-client-side-apply', RECORD_FIELD, '/data/old');
    const live = managed(recorded(secret('a', { old: 'x' }), { stringData: { old: 'x' } }), entry);
    expect(ourFields(after(live, secret('a', {})))).toEqual(setOf(RECORD_FIELD, '/data/old'));
  });

  test('spares finalizers, owners, replicas, the mark against pruning, and subresources', () => {
    const spared = [
      '/metadata/finalizers',
      '/metadata/ownerReferences',
      '/spec/replicas',
      '/metadata/annotations/faros.pusher.com~1prune',
    ];
    const status = { ...updater('kubectl-edit', '/status/replicas'), subresource: 'status' };
    const live = managed(deployment('web'), updater('kubectl-edit', ...spared), status);
    expect([takeOver(live, deployment('web')), handEdits(live)]).toEqual([undefined, {}]);
  });

  test('names the last writer of a field', () => {
    const at = (time, entry) => ({ ...entry, time: `2030-01-01T00:00:0${time}Z` });
    const live = managed(
      configMap('a', DATA),
      at(2, updater('late', '/data/a')),
      at(1, updater('early', '/data/a')),
      at(3, updater('other', '/data/b')),
    );
    expect([lastWriterOf(live, ['/data/a']), lastWriterOf(live, ['/data/c'])]).toEqual(['late', undefined]);
  });
});

describe('the fingerprint', () => {
  const fingerprint = (object, ...entries) =>
    readResource(managed(object, applier('gittrack', '/data/a'), ...entries)).fingerprint;
  const plain = fingerprint(configMap('a', { a: '1' }));

  test("changes with our values and with hand edits, but not with a controller's fields", () => {
    expect(fingerprint(configMap('a', { a: '2' }))).not.toBe(plain);
    expect(fingerprint(configMap('a', DATA), updater('kubectl-edit', '/data/b'))).not.toBe(plain);
    expect(fingerprint(configMap('a', DATA), updater('operator', '/data/b'))).toBe(plain);
  });

  test("tells nothing of a Secret's values", () => {
    expect(fingerprint(secret('a', { a: 'one' }))).toBe(fingerprint(secret('a', { a: 'two' })));
  });
});

describe('the intent', () => {
  const wanted = (object, ...ignored) => ({
    identity: identityOf(object.apiVersion, object.kind, undefined, object.metadata.name),
    object,
    ignoredFields: ignored.map(parsePointer),
  });
  const intent = intentToUpdate;

  test.for([
    ['leaves out an ignored field that another writer owns', [updater('operator', '/data/a')], {}],
    ['sends the live value of one that we own', [applier('gittrack', '/data/a')], { a: 'live' }],
    [
      'sends the live value of one that we share',
      [applier('gittrack', '/data/a'), updater('operator', '/data/a')],
      { a: 'live' },
    ],
  ])('%s', async ([, entries, data]) => {
    const live = managed(configMap('a', { a: 'live' }), ...entries);
    expect((await intent(wanted(configMap('a', { a: 'git' }), '/data/a'), live)).data).toEqual(data);
  });

  test("finds an ignored list item by its name, and gives a new one Git's value", async () => {
    const pod = (...pairs) =>
      manifest('Pod', 'a', { spec: { containers: pairs.map(([name, image]) => ({ name, image })) } });
    const target = wanted(
      pod(['main', 'git'], ['new', 'git']),
      '/spec/containers/0/image',
      '/spec/containers/1/image',
    );
    expect(await intent(target, pod(['proxy', 'injected'], ['main', 'live']))).toEqual(
      pod(['main', 'live'], ['new', 'git']),
    );
  });

  test('keeps an ignored field inside an atomic value, but claims no such value that Git leaves out', async () => {
    const widget = (spec) => manifest('example.com/v1/Widget', 'a', { spec });
    const live = managed(
      widget({ atomic: { ours: 'live', theirs: 'x' } }),
      updater('operator', '/spec/atomic'),
    );
    const specFor = async (spec) => (await intent(wanted(widget(spec), '/spec/atomic/theirs'), live)).spec;
    expect(await specFor({ atomic: { ours: 'git' } })).toEqual({ atomic: { ours: 'git', theirs: 'x' } });
    expect(await specFor({})).toEqual({});
  });

  test('has no rules for an aggregated ClusterRole, and keeps those of any other', async () => {
    const role = manifest('ClusterRole', 'a', { rules: [] });
    const aggregated = { ...role, aggregationRule: {} };
    const live = managed({ ...aggregated, rules: [{}] }, applier('aggregator', '/rules'));
    expect(intentToCreate(wanted(aggregated)).rules).toBeUndefined();
    expect((await intent(wanted(aggregated), live)).rules).toBeUndefined();
    expect(intentToCreate(wanted(role)).rules).toEqual([]);
  });

  test("needs a patch first only to remove the server's default rollingUpdate", () => {
    const rolling = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } };
    const patchFor = (strategy, live = rolling) =>
      preparatoryPatch(wanted(deployment('web', { strategy })), deployment('web', { strategy: live }));
    expect(patchFor({ type: 'Recreate' })).toEqual({
      spec: { strategy: { type: 'Recreate', rollingUpdate: null } },
    });
    for (const strategy of [undefined, rolling, { ...rolling, type: 'Recreate' }])
      expect(patchFor(strategy)).toBeUndefined();
    expect(patchFor({ type: 'Recreate' }, { type: 'Recreate' })).toBeUndefined();
  });
});
