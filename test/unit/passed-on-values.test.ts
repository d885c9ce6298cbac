import { expect, test } from 'vitest';
import {
  extendedListFor,
  passedOnValues,
  withHiddenFields,
  withoutPassedOnValues,
} from '../../controllers/engine/model/passed-on-values.ts';
import { secretsGivenIn } from '../../internal/render/manifests/hidden.ts';
import { configMap, gitTrack } from '../support/index.ts';

test('the annotation leads back to the text of each field that it lists', () => {
  const data = { 'a/b': 'hunter2', url: 'db://me:swordfish@host', colour: 'red' };
  const object = withHiddenFields(configMap('given', data), ['/data/a~1b', '/data/url']);
  expect(passedOnValues(object)).toEqual(['hunter2', data.url]);
  expect(withoutPassedOnValues(object).data).toEqual({ 'a/b': '(hidden)', url: '(hidden)', colour: 'red' });
  expect(passedOnValues(object, ['/data'])).toEqual(Object.values(data));
});

test('only a kind that tracks render from gets the annotation', () => {
  const other = { ...configMap('given'), apiVersion: 'example.com/v1' };
  expect(withHiddenFields(other, ['/data/key'])).toEqual(other);
});

test('a live object gets each field of the wanted list, also one that holds no text', () => {
  const live = gitTrack({ repository: 'https://example.com/a', helm: { values: { debug: true } } });
  const wanted = withHiddenFields(live, ['/spec/helm/values/debug']);
  expect(extendedListFor(live, wanted)).toBe('["/spec/helm/values/debug"]');
  expect(extendedListFor(wanted, wanted)).toBeUndefined();
});

test.each(['{', '"text"', '["/data/none"]', '["no pointer"]', '[""]'])(
  'the hand-written annotation %s hides nothing',
  (text) => {
    const object = configMap({ name: 'given', annotations: { 'faros.pusher.com/hidden-fields': text } });
    expect(passedOnValues(object)).toBeUndefined();
    expect(withoutPassedOnValues(object)).toEqual(object);
  },
);

test.each([
  ['db:\n  password: hunter2\n  pin: 918273\n', ['hunter2', '918273']],
  ['- {op: add, value: hunter2}', ['add', 'hunter2']],
  ['{apiVersion: v1, kind: Pod, metadata: {name: shop, labels: {a: hunter2}}}', ['hunter2']],
  ['{name: hunter2, kind: swordfish}', ['hunter2', 'swordfish']],
  ['"hunter2"', ['hunter2']],
  ['{hunter2', []],
])('a render takes the text %j as secret, and the values in it', (text, values) => {
  expect([...secretsGivenIn({ hiddenValues: [text] })]).toEqual([text, ...values]);
});
