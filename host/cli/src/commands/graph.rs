use wadi::picture::{Direction, Format, Picture, View};
use wadi::{Result, split_place};

use crate::args::{self, PictureArgs};
use crate::print::to_stdout;
use crate::terminal::Terminal;

pub fn graph(args: &PictureArgs, terminal: &Terminal) -> Result<()> {
    let extension =
        args.output.as_ref().map(|file| file.extension().unwrap_or_default().to_string_lossy().parse());
    let format = args.format.map(Ok).or(extension).unwrap_or(Ok(Format::Svg))?;
    let (project, driver) = args.graph.load(terminal)?;
    // A picture is a good way to find a cycle or a clash, so those do not stop it.
    if let Err(error) = driver.graph().validate() {
        terminal.warn(&error);
    }
    let overrides =
        args.overrides.iter().map(|given| given.split_once('=').map_or(given.as_str(), |(node, _)| node));
    let view = View {
        outputs: args.nodes.clone(),
        overrides: overrides
            .chain(args.from.iter().filter_map(|place| split_place(place).0))
            .map(str::to_owned)
            .collect(),
        selection: args.selection.selection(),
        direction: match args.direction {
            args::Direction::Right => Direction::Right,
            args::Direction::Down => Direction::Down,
            args::Direction::Left => Direction::Left,
            args::Direction::Up => Direction::Up,
        },
        hide_inputs: args.hide_inputs,
        hide_legend: args.hide_legend,
        schemas: args.schemas,
        clusters: args.clusters,
        styles: [project.styles()?, args.styles.clone()].concat(),
    };
    let picture = Picture::new(driver.graph(), &view)?.render(format)?;
    match &args.output {
        Some(file) => wadi::store::write_whole(file, picture.as_bytes())
            .map(|()| terminal.say(&format!("drew {}", file.display()))),
        None => to_stdout(|out| out.write_all(picture.as_bytes())),
    }
}
