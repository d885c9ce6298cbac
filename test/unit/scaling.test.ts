import { expect, test } from 'vitest';
import { claimsLostBetween } from '../../controllers/engine/model/lifetime/scaling.ts';

const named = (name) => ({ metadata: { name } });
const statefulSet = (spec) => ({
  ...named('db'),
  spec: {
    volumeClaimTemplates: [named('data')],
    persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
    ...spec,
  },
});
const RETAIN = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Retain' } };

test.for([
  [{ replicas: 3 }, { replicas: 1 }, [1, 2]],
  [{ replicas: 2 }, {}, [1]],
  [{}, { replicas: 0 }, [0]],
  [{ replicas: 2 }, { replicas: 3 }, []],
  [{ replicas: 2 }, { replicas: 2, ordinals: { start: 1 } }, [0]],
  [{ replicas: 2, ordinals: { start: 5 } }, { replicas: 2 }, [5, 6]],
  [{ replicas: 2, ...RETAIN }, { replicas: 1 }, [1]],
  [{ replicas: 2 }, { replicas: 1, ...RETAIN }, []],
  [{ replicas: 2, volumeClaimTemplates: [] }, { replicas: 1 }, []],
])('a StatefulSet that goes from %j to %j loses the claims %j', ([before, after, ordinals]) => {
  expect(claimsLostBetween(statefulSet(before), statefulSet(after))).toEqual(
    ordinals.map((ordinal) => `data-db-${ordinal}`),
  );
});

test('an absurd number of replicas makes no absurd list', () => {
  expect(claimsLostBetween(statefulSet({ replicas: 2e9 }), statefulSet({}))).toHaveLength(1000);
});
