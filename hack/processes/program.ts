// The built command line.
import { fileURLToPath } from 'node:url';

export const PROGRAM = fileURLToPath(new URL('../../dist/gittrack.js', import.meta.url));
