//! A `.sql` file as a module: each view is a node, and what it names are its parameters.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace};
use wadi_graph::descriptor::{Descriptor, Function, Parameter, Returns, View};
use wadi_graph::{Result, Type};

use super::{Survey, invalid, parse_query, unparsed};
use crate::background::with_deep_stack;

/// `file` is for messages.
pub fn views(text: &str, file: &str) -> Result<Descriptor> {
    let text = text.trim_start_matches('\u{feff}');
    let tokens = Tokenizer::new(&GenericDialect, text)
        .tokenize_with_location()
        .map_err(|error| unparsed(error.into()))?;
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    with_deep_stack(|| {
        let statements = tokens.split(|token| token.token == Token::SemiColon).filter_map(|statement| {
            let start = statement.iter().position(|token| !matches!(token.token, Token::Whitespace(_)))?;
            let location = format!("{file}:{}", statement[start].span.start.line);
            let function = view(statement, start, &lines, location.clone());
            Some(function.map_err(|error| error.context(format!("{location} is not a valid view"))))
        });
        Ok(Descriptor { functions: statements.collect::<Result<_>>()? })
    })
}

fn view(statement: &[TokenWithSpan], start: usize, lines: &[&str], location: String) -> Result<Function> {
    let mut words =
        statement[start..].iter().filter(|token| !matches!(token.token, Token::Whitespace(_))).peekable();
    let mut take = |keyword| {
        words.next_if(|token| matches!(&token.token, Token::Word(word) if word.keyword == keyword)).is_some()
    };
    let is_view =
        take(Keyword::CREATE) && (!take(Keyword::OR) || take(Keyword::REPLACE)) && take(Keyword::VIEW);
    let (name, body) = match (is_view, words.next().map(|token| &token.token), words.next()) {
        (true, Some(Token::Word(name)), Some(TokenWithSpan { token: Token::Word(word), span }))
            if word.keyword == Keyword::AS =>
        {
            (
                if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() },
                span.end,
            )
        }
        _ => {
            return Err(invalid("it is not `CREATE VIEW name AS query`")
                .hint("a .sql module has only views, each ended by `;`"));
        }
    };
    let sql = between(lines, body, statement[statement.len() - 1].span.end);
    let survey = Survey::of(&parse_query(&sql, &GenericDialect)?)?;
    let values = survey.values.into_iter().map(|name| Parameter { name, view: View::Value(Type::Any) });
    let inputs = survey.tables.into_iter().filter(|parts| parts.len() == 1);
    let tables = inputs.flatten().map(|name| Parameter { name, view: View::Relation });
    Ok(Function {
        index: 0,
        name,
        doc: doc(&statement[..start], statement[start].span.start.line),
        location,
        parameters: values.chain(tables).collect(),
        returns: Returns::Deferred(Vec::new()),
        attributes: String::new(),
        sql: Some(sql),
    })
}

/// The text between two places, with space before it, so that a message gives the file's own line.
fn between(lines: &[&str], start: Location, end: Location) -> String {
    let mut text = "\n".repeat(start.line as usize - 1);
    for (line, number) in lines.iter().zip(1..=end.line).skip(start.line as usize - 1) {
        let kept = line.chars().zip(1..).take_while(|&(_, column)| number < end.line || column < end.column);
        text.extend(
            kept.map(|(c, column)| if number == start.line && column < start.column { ' ' } else { c }),
        );
    }
    text
}

/// The `--` comments on the lines right above.
fn doc(before: &[TokenWithSpan], line: u64) -> String {
    let comments = before.iter().rev().filter_map(|token| match &token.token {
        Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => {
            Some((token.span.start.line, comment.trim()))
        }
        _ => None,
    });
    let adjacent = comments
        .zip((0..line).rev())
        .map_while(|((own, comment), expected)| (own == expected).then_some(comment));
    let mut lines: Vec<_> = adjacent.collect();
    lines.reverse();
    lines.join("\n")
}
