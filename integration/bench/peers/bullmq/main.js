#!/usr/bin/env node
// A benchmark peer. It implements the measured part of Workaholic's API with BullMQ.
import {execFile} from 'node:child_process';
import {readFileSync} from 'node:fs';
import {createServer} from 'node:http';
import {parseArgs, promisify} from 'node:util';
import {Queue, Worker} from 'bullmq';
import {Redis} from 'ioredis';

const QUEUE_NAME = 'jobs';
// How long finished jobs are stored. It equals Workaholic's default ticket_ttl.
const RETENTION_SECONDS = 24 * 60 * 60;
// Maps BullMQ's states to Workaholic's statuses.
const STATUS_BY_STATE = {waiting: 'queue', active: 'assigned', completed: 'end', failed: 'error'};

const stringFlag = {type: 'string'};
const {values: flags, positionals: [role]} = parseArgs({
  options: {redis: stringFlag, listen: stringFlag, worklist: stringFlag, slots: stringFlag},
  allowPositionals: true,
});
const tasks = JSON.parse(readFileSync(flags.worklist));

function convertJob({taskName, argument}) {
  if (!Object.hasOwn(tasks, taskName)) throw new Error(`unknown task ${taskName}`);
  return {name: taskName, data: argument};
}

function runFront() {
  // Auto-pipelining sends the commands of one event loop iteration together.
  const queue = new Queue(QUEUE_NAME, {connection: new Redis(flags.redis, {enableAutoPipelining: true})});
  const routes = {
    '/readyz': () => queue.waitUntilReady().then(() => true),
    '/work/status': async (query) => {
      const state = await queue.getJobState(new URLSearchParams(query).get('ticket'));
      return STATUS_BY_STATE[state] ?? null;
    },
    '/work/new': async (_query, body) => {
      const {name, data} = convertJob(JSON.parse(body).data);
      const job = await queue.add(name, data);
      return {result: true, ticket: job.id};
    },
    '/work/batch': async (_query, body) => {
      await queue.addBulk(JSON.parse(body).data.map(convertJob));
      return {result: true};
    },
    // All tasks share one queue, so there is one item.
    '/tasks': async () => {
      const countsByState = await queue.getJobCounts(...Object.keys(STATUS_BY_STATE));
      const counts = Object.fromEntries(Object.entries(STATUS_BY_STATE).map(([state, status]) => [status, countsByState[state]]));
      return {items: [{counts}]};
    },
  };
  const server = createServer((request, response) => {
    let body = '';
    request.setEncoding('utf8');
    request.on('data', (chunk) => {
      body += chunk;
    });
    request.on('end', async () => {
      const [path, query] = request.url.split('?');
      try {
        response.end(JSON.stringify(await routes[path](query, body)));
      } catch (error) {
        response.writeHead(500).end(error.message);
      }
    });
  });
  const [host, port] = flags.listen.split(':');
  server.listen(port, host);
}

function runBoss() {
  const execFileAsync = promisify(execFile);
  const env = {...process.env}; // without a copy, Node.js reads the real environment for every job

  async function processJob(job) {
    const task = tasks[job.name];
    if (!task.execFile) return; // the in-process no-op
    const {stdout} = await execFileAsync(task.execFile, [...(task.args ?? []), ...job.data], {env});
    return stdout;
  }

  new Worker(QUEUE_NAME, processJob, {
    connection: new Redis(flags.redis, {maxRetriesPerRequest: null}),
    concurrency: Number(flags.slots),
    removeOnComplete: {age: RETENTION_SECONDS},
    removeOnFail: {age: RETENTION_SECONDS},
  });
}

switch (role) {
  case 'front':
    runFront();
    break;
  case 'boss':
    runBoss();
    break;
  default:
    throw new Error(`invalid role ${role}: must be front or boss`);
}
