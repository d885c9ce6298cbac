// What the command line may use of the child reconciler.
export { preview, Refusal, writerFor, type Previewer } from './preview.ts';
export { readIntent } from './observe/autoscalers.ts';
