//! How each sort of node looks. Roles differ in outline as well as colour, so they print in grey.

pub(crate) const INK: &str = "#1f2328";
pub(crate) const FAINT: &str = "#59636e";
pub(crate) const EDGE: &str = "#8c959f";
pub(crate) const CLUSTER_FILL: &str = "#f6f8fa";
pub(crate) const CLUSTER_STROKE: &str = "#d1d9e0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Input,
    Config,
    Node,
    Override,
    Output,
    Unavailable,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Look {
    pub fill: &'static str,
    pub stroke: String,
    pub stroke_width: u8,
    pub is_dashed: bool,
    pub is_rounded: bool,
}

impl Role {
    pub fn label(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Config => "config",
            Self::Node => "node",
            Self::Override => "override",
            Self::Output => "output",
            Self::Unavailable => "unavailable",
        }
    }

    pub(crate) fn look(self) -> Look {
        let (fill, stroke, stroke_width, is_dashed, is_rounded) = match self {
            Self::Input => ("#ffffff", FAINT, 1, true, false),
            Self::Config => ("#eff2f5", FAINT, 1, false, false),
            Self::Node => ("#ddf4ff", "#0969da", 1, false, true),
            Self::Override => ("#fbefff", "#8250df", 2, true, true),
            Self::Output => ("#fff8c5", "#9a6700", 2, false, true),
            Self::Unavailable => ("#ffebe9", "#cf222e", 1, true, true),
        };
        Look { fill, stroke: stroke.to_owned(), stroke_width, is_dashed, is_rounded }
    }
}

impl Look {
    /// A style colours the outline, so the role still shows and the text is legible on any colour.
    pub fn styled(self, colour: &str) -> Self {
        Self { stroke: colour.to_owned(), stroke_width: 3, ..self }
    }
}
