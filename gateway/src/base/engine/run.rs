//! A script's process: runs the engine until the script has ended, or the gateway ends the process.

use std::io::{BufRead, Write};
use std::sync::mpsc::{Receiver, channel};

use rquickjs::context::EvalOptions;
use rquickjs::function::IntoArgs;
use rquickjs::{Context, Ctx, FromJs, Function, Object, Runtime};

use crate::base::engine::messages::{MAX_UNDER_WAY, Program};

const PRELUDE: &str = include_str!("prelude.js");
const HOST: &str = "abb host";
const MAX_MEMORY_BYTES: usize = 256 << 20;
const MAX_STACK_BYTES: usize = 4 << 20;

/// The thread has room for the engine's stack and for the native frames on top of it.
pub fn run() {
    let (sender, lines) = channel();
    let engine = std::thread::Builder::new().stack_size(4 * MAX_STACK_BYTES).spawn(move || {
        let _ = run_engine(&lines);
        std::process::exit(0);
    });
    if engine.is_ok() {
        // The input closes when the gateway dies, and this process then ends whatever the script is doing.
        let _ = std::io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
    }
}

fn named(filename: &str) -> EvalOptions {
    let mut options = EvalOptions::default();
    (options.filename, options.strict) = (Some(filename.into()), false);
    options
}

/// One expression gives its value. The code begins on the first line, so that errors have the script's own lines.
fn compile<'js>(ctx: &Ctx<'js>, code: &str) -> rquickjs::Result<Function<'js>> {
    let as_function =
        |body: String| ctx.eval_with_options(format!("(async function () {{{body}\n}})"), named("script"));
    as_function(format!("return ({code}\n)")).or_else(|_| {
        ctx.catch();
        as_function(code.into())
    })
}

/// Calls one of the functions that the prelude gives.
fn tell<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, name: &str, args: impl IntoArgs<'js>) -> rquickjs::Result<T> {
    ctx.globals().get::<_, Object>(HOST)?.get::<_, Function>(name)?.call(args)
}

fn run_engine(lines: &Receiver<String>) -> Option<()> {
    let first = lines.recv().ok()?;
    let program: Program = serde_json::from_str(&first).ok()?;
    let runtime = Runtime::new().ok()?;
    runtime.set_memory_limit(MAX_MEMORY_BYTES);
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        let _ = tell::<()>(&ctx, "noteRejection", (promise, reason, is_handled));
    })));
    let context = Context::full(&runtime).ok()?;
    context.with(|ctx| {
        let outcome = || {
            let send = Function::new(ctx.clone(), |line: String| drop(writeln!(std::io::stdout(), "{line}")))?;
            let prelude: Function = ctx.eval_with_options(format!("({PRELUDE})"), named("abb"))?;
            ctx.globals().prop(HOST, prelude.call::<_, Object>((send, &*first, MAX_UNDER_WAY))?)?;
            tell::<()>(&ctx, "start", (compile(&ctx, &program.code)?,))?;
            loop {
                ctx.drain_jobs()
                    .map_err(|error| error.into_value(&ctx).map_or_else(|lost| lost, |thrown| ctx.throw(thrown)))?;
                if tell(&ctx, "hasEnded", ())? {
                    return Ok::<_, rquickjs::Error>(());
                }
                tell::<()>(&ctx, "receive", (lines.recv().unwrap_or_default(),))?;
            }
        };
        if outcome().is_err() {
            let _ = tell::<()>(&ctx, "fail", (ctx.catch(),));
        }
        // Freeing what the script has built would only hold the end up.
        std::process::exit(0)
    })
}
