// The client, informer and discovery against the real server, each test through a proxy of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import { text } from 'node:stream/consumers';
import { test as base, describe, expect } from 'vitest';
import { Client } from '../../../internal/kube/client.ts';
import { Connection } from '../../../internal/kube/connection/connection.ts';
import { Discovery, readCatalog } from '../../../internal/kube/discovery.ts';
import { isOutcomeUnknown } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { create, find, patch, remove } from '../../../internal/kube/objects.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { latch } from '../../support/latch.ts';
import { configMap, crd, eventually, manifest, ref, useCluster } from '../../support/index.ts';

const cluster = useCluster();
const TYPE = { apiVersion: 'v1', plural: 'configmaps', namespaced: true };

/** Before an informer resumes a watch, it lists one object to learn the server's version. */
const isNoVersionCheck = ({ query }) => query.get('limit') !== '1';

async function startRig(signal: AbortSignal) {
  const proxy = await startApiProxy(cluster);
  const client = new Client(new Connection({ kubeconfig: proxy.kubeconfig }), { userAgent: 'test', signal });
  const namespace = await cluster.createNamespace();
  const sent = (verb: string) =>
    proxy.requests.filter(isNoVersionCheck).filter((request) => request.verb === verb);
  const named = (name: string, value = 'one') => configMap({ name, namespace }, { value });
  const put = (name: string, value?: string) => cluster.client.apply(named(name, value));

  /** Runs an informer, which notes each change as `name before>after`. */
  function inform(options = {}) {
    const changes = [];
    const informer = new Informer(client, {
      type: TYPE,
      namespace,
      read: (object) => ({ meta: readMeta(object), value: object.data.value }),
      onChange: (before, after) =>
        changes.push(`${(after ?? before).meta.name} ${before?.value ?? ''}>${after?.value ?? ''}`),
      ...options,
    });
    signal.addEventListener('abort', () => informer.stop());
    void informer.run();
    const watching = () => eventually(() => proxy.watches().some(({ request }) => request.code === 200));
    return {
      informer,
      changes,
      watching,
      valueOf: (name: string) => informer.get(`${namespace}/${name}`)?.value,
    };
  }
  return { proxy, client, namespace, signal, sent, named, put, inform };
}

const test = base.extend({
  async rig({ task }, use) {
    const stop = new AbortController();
    const rig = await startRig(stop.signal);
    await use(rig);
    stop.abort(`${task.name} has ended`);
    rig.proxy.stop();
  },
});

/** Meets the first requests of that verb with the strikes, one each. */
function inTurn(verb: string, ...strikes) {
  return (exchange) =>
    ((exchange.request.verb === verb && strikes.shift()) || (() => exchange.forward()))(exchange);
}
const gapsOf = (requests) => requests.slice(1).map(({ time }, index) => time - requests[index].time);
const codeOf = (request) =>
  request.then(
    () => 'no error',
    (error) => error.code,
  );

describe.concurrent('the client', () => {
  test('sends request after request on one connection, and outlasts its loss', async ({ rig }) => {
    const { client, proxy, named } = rig;
    for (let index = 0; index < 20; index++) await create(client, TYPE, named(`a${index}`));
    expect(proxy.connections).toBe(1);
    proxy.cutAll();
    await eventually(() => find(client, TYPE, named('a0').metadata));
    expect(proxy.connections).toBe(2);
  });

  test.for([
    ['seconds', () => 2],
    ['a date', () => new Date(Date.now() + 3100).toUTCString()],
  ])('waits as long as Retry-After says in %s, and then repeats a write', async ([, retryAfter], { rig }) => {
    rig.proxy.intercept = inTurn('create', ({ fail }) => fail(429, { retryAfter: retryAfter() }));
    await create(rig.client, TYPE, rig.named('a'));
    expect(rig.sent('create').map(({ code }) => code)).toEqual([429, 201]);
    expect(gapsOf(rig.sent('create'))[0]).toBeGreaterThan(1990);
  });

  test('gives up on a server that always answers 429', async ({ rig }) => {
    rig.proxy.intercept = ({ fail }) => fail(429, { retryAfter: 0 });
    expect(await codeOf(create(rig.client, TYPE, rig.named('a')))).toBe(429);
    expect(rig.proxy.requests).toHaveLength(5);
  });

  test('repeats a read after a 503, but never a write that may have been committed', async ({ rig }) => {
    const { client, proxy, named, sent } = rig;
    const busy = ({ fail }) => fail(503, { retryAfter: 0 });
    proxy.intercept = inTurn('create', busy, ({ forward, cut }) => forward({ beforeReply: cut }));
    for (const name of ['refused', 'landed'])
      expect(await create(client, TYPE, named(name)).catch(isOutcomeUnknown)).toBe(true);
    expect(sent('create')).toHaveLength(2);
    proxy.intercept = inTurn('get', busy);
    expect((await find(client, TYPE, named('landed').metadata)).data).toEqual({ value: 'one' });
  });

  test('ends at the deadline a request with no answer, and one whose answer stalls', async ({ rig }) => {
    const { client, proxy } = rig;
    const read = () => client.open({ method: 'GET', path: '/version' }, 1000).then(text);
    proxy.intercept = () => undefined;
    await expect(read()).rejects.toThrow(/no answer in time/);
    proxy.intercept = ({ response }) => response.write('{');
    await expect(read()).rejects.toThrow(/aborted|no answer in time/);
    await eventually(() => proxy.requests.every(({ open }) => !open));
  });

  test("delivers a delete's preconditions and propagation policy", async ({ rig }) => {
    const { client, put } = rig;
    const old = readMeta(await put('a'));
    const meta = readMeta(await put('a', 'two'));
    expect(await codeOf(remove(client, TYPE, old, 'Orphan'))).toBe(409);
    expect(await codeOf(remove(client, TYPE, { ...meta, uid: 'another' }, 'Orphan'))).toBe(409);
    expect((await remove(client, TYPE, meta, 'Orphan')).metadata.finalizers).toEqual(['orphan']);
  });
});

describe.concurrent('an informer', () => {
  test('lists page by page, shows nothing of a list until it is whole, and begins again when a page expires', async ({
    rig,
  }) => {
    const { proxy, put, sent, inform } = rig;
    for (const name of ['a', 'b', 'c']) await put(name);
    const lastPage = latch();
    proxy.intercept = async ({ request, forward, fail }) => {
      request.url = request.url.replace(/limit=\d+/, 'limit=2');
      if (sent('list').length === 2) return fail(410);
      if (sent('list').length === 4) await lastPage.opened;
      await forward();
    };
    const { informer, changes } = inform();
    await eventually(() => sent('list').length === 4);
    expect([informer.synced, changes]).toEqual([false, []]);
    lastPage.open();
    await eventually(() => informer.synced);
    expect(changes).toEqual(['a >one', 'b >one', 'c >one']);
    expect(sent('list').map(({ query }) => query.has('continue'))).toEqual([false, true, false, true]);
  });

  test('resumes from a bookmark', async ({ rig }) => {
    const { proxy, sent, inform, put } = rig;
    // The server sends a bookmark shortly before it ends a watch.
    proxy.intercept = ({ request, forward }) => {
      request.url = request.url.replace(/timeoutSeconds=\d+/, 'timeoutSeconds=4');
      return forward();
    };
    const { changes, watching } = inform({ labelSelector: 'matches=nothing' });
    await watching();
    const unseen = BigInt(readMeta(await put('a')).resourceVersion);
    await eventually(() => BigInt(sent('watch').at(-1).query.get('resourceVersion')) >= unseen);
    expect([sent('list').length, changes]).toEqual([1, []]);
  });

  test.for([
    ['a reset', ({ cut }) => cut()],
    ['an error event', ({ fail }) => fail(500)],
    ['a line that is cut short', ({ response }) => response.end('{"type":"ADD')],
    ['a line that is no JSON', ({ response }) => response.write('<html>\n')],
    ['silence', () => undefined],
  ])('misses and repeats nothing after %s, with no new list', async ([, strike], { rig }) => {
    const { proxy, put, sent, inform, named } = rig;
    let [dead, struck] = [undefined, false];
    proxy.intercept = (exchange) =>
      exchange.forward({
        onEvent({ object }) {
          if (object.data?.value === 'two' && !struck) {
            [dead, struck] = [exchange, true];
            strike(exchange);
          }
          return exchange !== dead;
        },
      });
    const { informer, changes, watching } = inform({ silenceMs: 1500 });
    await watching();
    for (const value of ['one', 'two', 'three']) await put('a', value);
    await cluster.client.delete(named('a'));
    await eventually(() => expect(changes).toEqual(['a >one', 'a one>two', 'a two>three', 'a three>']));
    expect([struck, sent('list').length, informer.failure]).toEqual([true, 1, undefined]);
  });

  test('after a 410 tells what changed, went, came and was replaced meanwhile, and no more', async ({
    rig,
  }) => {
    const { proxy, put, named, inform } = rig;
    for (const name of ['changed', 'gone', 'replaced', 'same']) await put(name);
    proxy.intercept = ({ forward }) => forward({ onEvent: () => false });
    const { changes, watching } = inform();
    await watching();
    changes.length = 0;
    for (const name of ['gone', 'replaced']) await cluster.client.delete(named(name));
    for (const name of ['changed', 'new', 'replaced']) await put(name, 'two');
    proxy.watches()[0].fail(410);
    await eventually(() => changes.length > 0);
    expect(changes).toEqual(['gone one>', 'changed one>two', 'new >two', 'replaced one>', 'replaced >two']);
  });

  test.for([
    ['closes each watch at once', 'watch', ({ response }) => response.end(), 0],
    ['is slow to fail each list', 'list', ({ fail }) => sleep(1100).then(() => fail(500)), 1100],
  ])('backs off from a server that %s', async ([, verb, strike, takesMs], { rig }) => {
    rig.proxy.intercept = inTurn(verb, strike, strike, strike, strike);
    rig.inform();
    await eventually(() => rig.sent(verb).length >= 5);
    expect(gapsOf(rig.sent(verb))[3]).toBeGreaterThan(takesMs + 790);
  });

  test('does not back off from watches that are cut after each event, and so keeps up', async ({ rig }) => {
    const { proxy, put, inform } = rig;
    proxy.intercept = ({ forward, response }) =>
      forward({
        onEvent(event) {
          response.end(`${JSON.stringify(event)}\n`);
        },
      });
    const { changes, watching } = inform();
    await watching();
    // With the waits doubling, these would take minutes.
    for (let index = 0; index < 25; index++) await put(`item-${index}`);
    await eventually(() => expect(changes).toHaveLength(25));
  });

  test.for([
    ['cut', ({ cut }) => cut()],
    ['ended by an error', ({ fail }) => fail(500)],
  ])('lists again to get past an event at which each watch is %s', async ([, strike], { rig }) => {
    const { proxy, put, sent, inform, named } = rig;
    await put('a');
    proxy.intercept = (exchange) =>
      exchange.forward({ onEvent: ({ type }) => type !== 'DELETED' || strike(exchange) });
    const { changes, watching } = inform();
    await watching();
    await cluster.client.delete(named('a'));
    await eventually(() => expect(changes).toEqual(['a >one', 'a one>']));
    await put('b');
    await eventually(() => expect(changes.at(-1)).toBe('b >one'));
    expect(sent('list')).toHaveLength(2);
  });

  test.for([
    ['after three that end at once', ({ response }) => response.end(), 'list watch watch watch list watch'],
    ['for none that the server refuses', ({ fail }) => fail(500), 'list watch watch watch watch watch'],
  ])('lists again between watches %s', async ([, strike, verbs], { rig }) => {
    rig.proxy.intercept = inTurn('watch', strike, strike, strike, strike, strike);
    rig.inform();
    const sentVerbs = () => rig.proxy.requests.filter(isNoVersionCheck).map(({ verb }) => verb);
    await eventually(() => sentVerbs().length >= 6);
    expect(sentVerbs().slice(0, 6)).toEqual(verbs.split(' '));
  });

  test('lists again after the server was away, since it may have been restored', async ({ rig }) => {
    const { proxy, sent, inform } = rig;
    await inform().watching();
    proxy.intercept = inTurn('list', ({ fail }) => fail(503));
    proxy.cutAll();
    await eventually(() => sent('list').length === 2);
  });

  test('does not take one refusal at the end of an outage for a lasting one', async ({ rig }) => {
    const down = Array.from(
      { length: 4 },
      () =>
        ({ cut }) =>
          cut(),
    );
    rig.proxy.intercept = inTurn('list', ...down, ({ fail }) => fail(403));
    const { informer } = rig.inform();
    await eventually(() => informer.synced);
    expect(informer.failure).toBeUndefined();
  });

  test('never goes back from a remembered write, while the watch catches up', async ({ rig }) => {
    const { proxy, client, put, named, inform } = rig;
    const events = latch();
    proxy.intercept = ({ forward }) => forward({ onEvent: () => events.opened });
    const { informer, changes, watching, valueOf } = inform();
    await watching();
    await put('a', 'earlier');
    await cluster.client.delete(named('a'));
    const older = await put('a', 'older');
    informer.remember(await patch(client, TYPE, named('a').metadata, { data: { value: 'ours' } }));
    informer.remember(older);
    await put('last');
    events.open();
    await eventually(() => valueOf('last') === 'one');
    expect(changes).toEqual(['a >ours', 'last >one']);
  });

  test('does not bring back a deleted object for a late answer to a write', async ({ rig }) => {
    const { informer, changes, watching, valueOf } = rig.inform();
    await watching();
    const answer = await rig.put('a');
    await cluster.client.delete(answer);
    await eventually(() => changes.length === 2);
    informer.remember(answer);
    expect(valueOf('a')).toBeUndefined();
  });

  test('keeps a write that was remembered while an older list was on its way', async ({ rig }) => {
    const { proxy, put, sent, inform } = rig;
    await put('a');
    const list = latch();
    proxy.intercept = ({ forward }) => forward({ beforeReply: () => list.opened, onEvent: () => false });
    const { informer, valueOf } = inform();
    await eventually(() => sent('list')[0]?.code === 200);
    for (const name of ['a', 'b']) informer.remember(await put(name, 'ours'));
    list.open();
    await eventually(() => informer.synced);
    expect([valueOf('a'), valueOf('b')]).toEqual(['ours', 'ours']);
  });

  test('closes its watch when stopped', async ({ rig }) => {
    const { informer, watching } = rig.inform();
    await watching();
    informer.stop();
    await eventually(() => rig.proxy.watches().length === 0);
  });
});

describe('discovery', () => {
  const discover = async ({ client, signal }) => new Discovery(client, await readCatalog(client), signal);

  test('learns a new kind after a hint, and forgets a removed one', async ({ rig }) => {
    const discovery = await discover(rig);
    let changes = 0;
    void discovery.run(() => changes++);
    const found = () => discovery.catalog.find('example.com/v1', 'Widget');
    expect(found()).toBeUndefined();
    const definition = await cluster.client.create(crd('Widget'));
    discovery.refreshSoon();
    await eventually(() => expect(found()).toMatchObject({ plural: 'widgets', namespaced: true }), {
      timeout: 40_000,
    });
    await cluster.client.delete(definition);
    await cluster.waitGone(ref('CustomResourceDefinition', undefined, definition.metadata.name));
    discovery.refreshSoon();
    await eventually(() => found() === undefined, { timeout: 40_000 });
    expect(changes).toBeGreaterThanOrEqual(2);
  });

  test('keeps its catalog when nothing changed, for two requests, and through an outage', async ({ rig }) => {
    const discovery = await discover(rig);
    const { catalog } = discovery;
    const before = rig.proxy.requests.length;
    expect(await discovery.refresh()).toBe(false);
    expect(rig.proxy.requests.length).toBe(before + 2);
    rig.proxy.intercept = ({ fail }) => fail(500);
    expect(await discovery.refresh()).toBe(false);
    expect(discovery.catalog).toBe(catalog);
  });

  test('names a dead aggregated API, and still knows every other kind', async ({ rig }) => {
    const { kinds } = await readCatalog(rig.client);
    const service = { namespace: rig.namespace, name: 'absent' };
    const spec = {
      group: 'dead.example',
      version: 'v1',
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service,
    };
    await cluster.client.create(
      manifest('apiregistration.k8s.io/v1/APIService', 'v1.dead.example', { spec }),
    );
    await eventually(async () => {
      const catalog = await readCatalog(rig.client);
      expect(catalog.whyUnknown('dead.example/v1', 'Thing')).toMatch(/does not answer: check its APIService/);
      expect(catalog.kinds).toEqual(kinds);
    });
  });
});
