// moto answers for STS, ECR and KMS. It checks no token and has no Git host or registry, so those parts are here.
import { spawn } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { eventually } from '../../../hack/eventually.ts';
import { reservePort } from '../../../hack/processes/ports.ts';
import { terminate, tether } from '../../../hack/processes/processes.ts';
import { folderWith } from '../charts.ts';

export const REGION = 'eu-west-1';
export const ECR = `123456789012.dkr.ecr.${REGION}.amazonaws.com`;
export const CODECOMMIT = `git-codecommit.${REGION}.amazonaws.com`;
export const AWS_ACCOUNT = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::123456789012:role/puller' };
/** Those of a person, and of the controller's pod. */
export const KEYS = { id: 'AKIAPERSON', secret: 'secret-of-the-person' };

export async function startMoto() {
  const port = await reservePort();
  const env = { PATH: process.env.PATH, HOME: folderWith({}), AWS_EC2_METADATA_DISABLED: 'true' };
  const child = tether(
    spawn('moto_server', ['-H', '127.0.0.1', '-p', String(port.number)], { env, stdio: 'ignore' }),
  );
  await once(child, 'spawn');
  const url = `http://127.0.0.1:${port.number}`;
  const { KeyMetadata } = await eventually(async () => {
    const headers = {
      'x-amz-target': 'TrentService.CreateKey',
      'content-type': 'application/x-amz-json-1.1',
      authorization: `AWS4-HMAC-SHA256 Credential=${KEYS.id}/20270101/${REGION}/kms/aws4_request`,
    };
    return (await fetch(url, { method: 'POST', headers, body: '{}' })).json();
  });
  return { url, keyArn: KeyMetadata.Arn, stop: () => terminate(child, 'SIGKILL').then(() => port.release()) };
}

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

/** Signature version 4, as AWS documents it. */
function signature(secret: string, time: string, service: string, request: string): string {
  const scope = [time.slice(0, 8), REGION, service, 'aws4_request'];
  const text = ['AWS4-HMAC-SHA256', time, scope.join('/'), sha256(request)].join('\n');
  return [...scope, text]
    .reduce((key, part) => createHmac('sha256', key).update(part).digest(), Buffer.from(`AWS4${secret}`))
    .toString('hex');
}

export function awsHosts(clouds) {
  const sessions = new Map([[KEYS.id, { secret: KEYS.secret, token: undefined }]]);
  const toMoto = (request) => clouds.forward(clouds.backends.moto + request.path, request);
  const isKnown = ({ headers }) => {
    const session = sessions.get(/Credential=(\w+)/.exec(headers.authorization)?.[1]);
    return session && session.token === headers['x-amz-security-token'];
  };
  const denied = { status: 400, json: { __type: 'UnrecognizedClientException' } };

  /** What the authenticator of the cluster `name` does with a token. */
  clouds.isEksToken = (token: string, name: string) => {
    const { host, searchParams: query } = new URL(
      Buffer.from(token.replace(/^k8s-aws-v1\./, ''), 'base64url').toString(),
    );
    const given = query.get('X-Amz-Signature');
    query.delete('X-Amz-Signature');
    query.sort();
    const session = sessions.get(query.get('X-Amz-Credential').split('/')[0]);
    const request = `GET\n/\n${query}\nhost:${host}\nx-k8s-aws-id:${name}\n\nhost;x-k8s-aws-id\n${sha256('')}`;
    return (
      host === `sts.${REGION}.amazonaws.com` &&
      query.get('Action') === 'GetCallerIdentity' &&
      query.get('X-Amz-Security-Token') === session.token &&
      given === signature(session.secret, query.get('X-Amz-Date'), 'sts', request)
    );
  };

  return {
    async [`sts.${REGION}.amazonaws.com`](request) {
      const token = request.form.get('WebIdentityToken');
      if (!(await clouds.trusts('AWS', token, 'sts.amazonaws.com')))
        return {
          status: 403,
          body: `<ErrorResponse><Error><Code>AccessDenied</Code><Message>${token}</Message></Error></ErrorResponse>`,
        };
      const text = (await toMoto(request)).body.toString();
      const field = (name) => new RegExp(`<${name}>([^<]*)`).exec(text)[1];
      sessions.set(field('AccessKeyId'), { secret: field('SecretAccessKey'), token: field('SessionToken') });
      return {
        body: text.replace(field('Expiration'), new Date(Date.now() + clouds.lifetime * 1000).toISOString()),
      };
    },
    async [`api.ecr.${REGION}.amazonaws.com`](request) {
      if (!isKnown(request)) return denied;
      // moto gives the same token each time.
      const json = JSON.parse((await toMoto(request)).body);
      json.authorizationData[0].authorizationToken = btoa(`AWS:${clouds.issue('ecr')}`);
      return { json };
    },
    [`kms.${REGION}.amazonaws.com`]: (request) => (isKnown(request) ? toMoto(request) : denied),
    [ECR]: (request) =>
      request.basic[0] === 'AWS' && clouds.opens(request.basic[1], 'ecr')
        ? clouds.toRegistry(request)
        : {
            status: 401,
            headers: { 'www-authenticate': `Basic realm="https://${ECR}/",service="ecr.amazonaws.com"` },
          },
    [CODECOMMIT](request) {
      const [[id, token], [time, given]] = [
        request.basic[0]?.split('%') ?? [],
        request.basic[1]?.split('Z') ?? [],
      ];
      const session = sessions.get(id);
      const repository = request.path.replace(/\/(info\/refs|git-upload-pack).*/, '');
      const signed = `GIT\n${repository}\n\nhost:${CODECOMMIT}\n\nhost\n`;
      return session &&
        session.token === token &&
        given === signature(session.secret, time, 'codecommit', signed)
        ? clouds.toGit(request)
        : { status: 403 };
    },
  };
}
