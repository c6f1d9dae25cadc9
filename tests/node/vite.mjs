// Serves a copy of fixtures/vite, in development or built, and prints its address. It ends with its standard input.
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { build, createServer, preview } from '../../fixtures/node_modules/vite/dist/node/index.js';

const [mode, root] = process.argv.slice(2);
const fixtures = join(import.meta.dirname, '../../fixtures');
cpSync(join(fixtures, 'vite'), root, { recursive: true });
symlinkSync(join(fixtures, 'node_modules'), join(root, 'node_modules'));
const address = { host: '127.0.0.1', port: 0 };
const config = { root, logLevel: 'silent', configLoader: 'runner', server: address, preview: address };
if (mode === 'built') await build(config);
const server = mode === 'built' ? await preview(config) : await (await createServer(config)).listen();
console.log(server.resolvedUrls.local[0]);
process.stdin.on('end', () => process.exit()).resume();
