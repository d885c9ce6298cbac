import { expect, test } from 'vitest';
import {
  valuesAtHiddenPlaces,
  withHiddenPlaces,
  withPlacesHidden,
} from '../../controllers/core/model/hidden-places.ts';
import { secretsHeldBy } from '../../internal/render/manifests/hidden.ts';
import { configMap } from '../support/index.ts';

const ANNOTATION = 'faros.pusher.com/hidden-places';

function annotated(object, secrets, changes = {}) {
  const json = JSON.stringify(object);
  return withHiddenPlaces({ ...object, json, ...secretsHeldBy(json, secrets), ...changes });
}

test('the annotation leads back to each value, whole or within a text, and holds none', () => {
  const data = {
    'a/b': 'hunter2',
    url: 'db://me:swordfish@host',
    key: 'line one\nline two\n',
    colour: 'red',
  };
  const object = annotated(configMap('given', data), ['hunter2', 'swordfish', data.key]);
  expect(valuesAtHiddenPlaces(object)).toEqual(['hunter2', 'swordfish', data.key]);
  expect(JSON.stringify(object.metadata)).not.toMatch(/hunter2|swordfish|line/);
  expect(withPlacesHidden(object).data).toEqual({ 'a/b': '***', url: '***', key: '***', colour: 'red' });
});

test('only what tracks render from is annotated', () => {
  const labelled = configMap({ name: 'given', labels: { a: 'hunter2' } });
  const other = { ...configMap('given', { key: 'hunter2' }), apiVersion: 'example.com/v1' };
  for (const object of [labelled, other]) expect(annotated(object, ['hunter2'])).toEqual(object);
});

test('a field that only happens to hold a word of a looked-up Secret is left out', () => {
  const object = configMap('given', { user: 'admin', role: 'admin' });
  expect(annotated(object, ['admin'], { hidden: ['/data/user'] }).metadata.annotations).toEqual({
    [ANNOTATION]: '[{"field":"/data/user"}]',
  });
});

test('past 100 places, all of the data counts as hidden', () => {
  const data = Object.fromEntries(Array.from({ length: 101 }, (_, index) => [`key${index}`, 'hunter2']));
  const object = annotated(configMap('given', { ...data, colour: 'purple' }), ['hunter2']);
  expect(object.metadata.annotations).toEqual({ [ANNOTATION]: '[{"field":"/data"}]' });
  expect(valuesAtHiddenPlaces(object)).toEqual(['hunter2', 'purple']);
});

test.each(['{', '"text"', '[{"field":"/data/none"}]', '[{"field":"no pointer"}]', '[{"field":""}]'])(
  'the hand-written annotation %s hides nothing',
  (text) => {
    const object = configMap({ name: 'given', annotations: { [ANNOTATION]: text } });
    expect(valuesAtHiddenPlaces(object)).toBeUndefined();
    expect(withPlacesHidden(object)).toEqual(object);
  },
);
