//! Jobs that people hand to an agent, in six real applications. `./run apps` installs those and runs this.
//!
//! A job uses no `eval`, and is judged by the application's own database, API or files.

macro_rules! apps {
    ($($name:ident),*) => { $(
        mod $name {
            fn run(link: abb_tests::Link) {
                abb_tests::pool::run(link, "", &["--window-size=1400,1000"], async |rig| {
                    let app = crate::app::App::start(rig, stringify!($name)).await;
                    crate::jobs::$name::jobs(&app).await;
                    crate::levels::$name(&app).await;
                    app.stop().await;
                });
            }

            #[test]
            #[ignore = "`./run apps` installs what it needs"]
            fn port() {
                run(abb_tests::Link::Port);
            }

            #[test]
            #[ignore = "`./run apps` installs what it needs"]
            fn relay() {
                run(abb_tests::Link::Relay);
            }
        }
    )* };
}

mod app;
mod jobs {
    pub mod django;
    pub mod gitea;
    pub mod gradio;
    pub mod jupyter;
    pub mod mlflow;
    pub mod node_red;
}
mod levels;

apps!(django, gitea, gradio, jupyter, mlflow, node_red);
