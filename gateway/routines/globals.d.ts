// What a script has, for `tsc`.
declare const abb: ReturnType<typeof import('../client/abb-client.mjs').createClient> & {
  once<T>(key: string | number, work: () => T): Promise<Awaited<T>>;
};
declare const params: Record<string, any>;
declare function sleep(ms: number): Promise<void>;
