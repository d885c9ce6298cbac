// The compiler is the test: `npm run lint` fails if one of the marked lines begins to compile.
import type { Track } from '../../controllers/engine/model/model.ts';
import { Principal, type Stored } from '../../controllers/engine/model/principal.ts';
import type { Scope } from '../../controllers/engine/model/scope.ts';

export const principalsOf = (stored: Stored<Track>, declared: Track, scope: Scope): Principal[] => [
  Principal.ofTrack(stored, scope),
  Principal.ofTrack({ ...stored, status: {} }, scope),
  // @ts-expect-error Only a manifest declares it.
  Principal.ofTrack(declared, scope),
  // @ts-expect-error The API server has not seen this spec.
  Principal.ofTrack({ ...stored, spec: declared.spec }, scope),
  // @ts-expect-error Nor this one.
  Principal.ofTrack({ ...stored, spec: { ...stored.spec, subPath: 'other' } }, scope),
  // @ts-expect-error A look-alike is none.
  { account: undefined, namespace: undefined, clientFrom: (client) => client },
];
