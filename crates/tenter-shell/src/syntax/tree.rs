//! The few kinds of node that matter, made from `rable`'s many. Words are indices.

use rable::{ListOperator, NodeKind};

use super::Stop;

const UNEXPECTED: Stop = Stop::Syntax("a syntax error");

pub(crate) enum Node {
    Simple {
        words: Vec<usize>,
        redirections: Vec<Redirection>,
    },
    Redirected {
        body: Box<Node>,
        redirections: Vec<Redirection>,
    },
    Pipeline(Vec<Node>),
    /// The first command, then each later one with what joins it to the one before.
    List(Box<Node>, Vec<(Join, Node)>),
    Background(Box<Node>),
    Subshell(Box<Node>),
    Not(Box<Node>),
    If {
        condition: Box<Node>,
        then: Box<Node>,
        otherwise: Option<Box<Node>>,
    },
    /// `while` or `until`.
    Loop {
        condition: Box<Node>,
        body: Box<Node>,
    },
    /// `variable` is an expression in `for ((…))`.
    For {
        variable: usize,
        items: Option<Vec<usize>>,
        body: Box<Node>,
    },
    Case {
        subject: usize,
        arms: Vec<Arm>,
    },
    Function {
        name: usize,
        body: usize,
    },
}

pub(crate) struct Arm {
    pub(crate) patterns: Vec<usize>,
    pub(crate) body: Option<Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Join {
    And,
    Or,
    Then,
}

pub(crate) struct Redirection {
    pub(crate) operator: String,
    pub(crate) target: usize,
    /// It concerns standard input or output.
    pub(crate) standard: bool,
}

/// Function bodies go into `functions`.
pub(super) fn convert(node: rable::Node, functions: &mut Vec<Node>) -> Result<Node, Stop> {
    let mut boxed = |node: Box<rable::Node>| convert(*node, functions).map(Box::new);
    let (body, redirects) = match node.kind {
        NodeKind::Command { words, redirects, .. } => {
            return Ok(Node::Simple {
                words: indices(&words)?,
                redirections: redirections(redirects)?,
            });
        }
        NodeKind::List { items } => return list(items, functions),
        NodeKind::Pipeline { commands, .. } => return all(commands, functions).map(Node::Pipeline),
        NodeKind::Negation { pipeline } => return boxed(pipeline).map(Node::Not),
        NodeKind::Function { name, body } => {
            let body = convert(*body, functions)?;
            functions.push(body);
            return Ok(Node::Function { name: index(&name)?, body: functions.len() - 1 });
        }
        NodeKind::Subshell { body, redirects } => (Node::Subshell(boxed(body)?), redirects),
        NodeKind::BraceGroup { body, redirects } => (*boxed(body)?, redirects),
        NodeKind::If { condition, then_body, else_body, redirects } => {
            let (condition, then) = (boxed(condition)?, boxed(then_body)?);
            (Node::If { condition, then, otherwise: else_body.map(boxed).transpose()? }, redirects)
        }
        NodeKind::Until { condition, body, redirects } => {
            let condition = Box::new(Node::Not(boxed(condition)?));
            (Node::Loop { condition, body: boxed(body)? }, redirects)
        }
        NodeKind::While { condition, body, redirects } => {
            (Node::Loop { condition: boxed(condition)?, body: boxed(body)? }, redirects)
        }
        NodeKind::For { var, words, body, redirects } => {
            // Where there is no `in`, `rable` supplies a `"$@"` of its own, which has no index.
            let items = words.and_then(|words| indices(&words).ok());
            (Node::For { variable: index(&var)?, items, body: boxed(body)? }, redirects)
        }
        NodeKind::Case { word: subject, patterns, redirects } => {
            let mut arms = Vec::new();
            for arm in patterns {
                let body = arm.body.map(|body| convert(body, functions)).transpose()?;
                arms.push(Arm { patterns: indices(&arm.patterns)?, body });
            }
            (Node::Case { subject: word(&subject)?, arms }, redirects)
        }
        _ => return Err(UNEXPECTED),
    };
    if redirects.is_empty() {
        return Ok(body);
    }
    Ok(Node::Redirected { body: Box::new(body), redirections: redirections(redirects)? })
}

fn all(
    nodes: impl IntoIterator<Item = rable::Node>,
    functions: &mut Vec<Node>,
) -> Result<Vec<Node>, Stop> {
    nodes.into_iter().map(|node| convert(node, functions)).collect()
}

/// Flattens `((a && b) && c)` without recursion.
fn list(mut items: Vec<rable::ListItem>, functions: &mut Vec<Node>) -> Result<Node, Stop> {
    let mut later = Vec::new();
    let first = loop {
        let mut pair = items.into_iter();
        let (left, right) = (pair.next().ok_or(UNEXPECTED)?, pair.next());
        later.push((left.operator, right.map(|right| right.command)));
        match left.command.kind {
            NodeKind::List { items: inner } => items = inner,
            _ => break left.command,
        }
    };
    let mut first = Box::new(convert(first, functions)?);
    let mut rest: Vec<(Join, Node)> = Vec::new();
    for (operator, right) in later.into_iter().rev() {
        if operator == Some(ListOperator::Background) {
            // The job is the chain of `&&` and `||` that the `&` ends.
            match rest.iter().rposition(|(join, _)| *join == Join::Then) {
                Some(start) => {
                    let tail = rest.split_off(start + 1);
                    let (_, head) = rest.pop().ok_or(UNEXPECTED)?;
                    let job = Node::List(Box::new(head), tail);
                    rest.push((Join::Then, Node::Background(Box::new(job))));
                }
                None => {
                    let job = Node::List(first, std::mem::take(&mut rest));
                    first = Box::new(Node::Background(Box::new(job)));
                }
            }
        }
        let join = match operator {
            Some(ListOperator::And) => Join::And,
            Some(ListOperator::Or) => Join::Or,
            _ => Join::Then,
        };
        if let Some(right) = right {
            rest.push((join, convert(right, functions)?));
        }
    }
    Ok(Node::List(first, rest))
}

fn redirections(nodes: Vec<rable::Node>) -> Result<Vec<Redirection>, Stop> {
    let redirection = |node: rable::Node| match node.kind {
        NodeKind::Redirect { op, target, fd, .. } => {
            Ok(Redirection { operator: op, target: word(&target)?, standard: fd < 0 })
        }
        _ => Err(UNEXPECTED),
    };
    nodes.into_iter().map(redirection).collect()
}

fn indices(nodes: &[rable::Node]) -> Result<Vec<usize>, Stop> {
    nodes.iter().map(word).collect()
}

fn word(node: &rable::Node) -> Result<usize, Stop> {
    match &node.kind {
        NodeKind::Word { value, .. } => index(value),
        _ => Err(UNEXPECTED),
    }
}

fn index(placeholder: &str) -> Result<usize, Stop> {
    placeholder.strip_prefix('_').and_then(|digits| digits.parse().ok()).ok_or(UNEXPECTED)
}
