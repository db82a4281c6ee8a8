//! Renders a history as text: the classes, then one column per thread, with time increasing down.

use std::fmt;

use super::{Call, History, Op, Reply};

const COLUMN_WIDTH: usize = 30;

impl fmt::Display for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Send(key) => write!(formatter, "send {key}"),
            Self::Lookup(key) => write!(formatter, "lookup {key}"),
            Self::Responds(key) => write!(formatter, "responds {key}"),
            Self::Get(key) => write!(formatter, "get {key}"),
            Self::Add(key, imp) => write!(formatter, "add {key} = {imp}"),
            Self::Replace(key, imp) => write!(formatter, "replace {key} = {imp}"),
            Self::Set(key, imp) => write!(formatter, "set {key} = {imp}"),
            Self::Exchange(a, b) => write!(formatter, "exchange {a}, {b}"),
            Self::SetSuperclass { class, parent } => {
                write!(formatter, "move C{class} under C{parent}")
            }
        }
    }
}

impl Call {
    /// Formats the reply after an arrow. Returns an empty string for a call that returns `void`.
    fn format_reply(&self) -> String {
        match (self.reply, self.op) {
            (Reply::Nothing, Op::Exchange(..)) => String::new(),
            (Reply::Nothing, _) => " → NULL".into(),
            (Reply::Bool(true), _) => " → YES".into(),
            (Reply::Bool(false), _) => " → NO".into(),
            (Reply::Number(class), Op::SetSuperclass { .. }) => format!(" → C{class}"),
            (Reply::Number(number), _) => format!(" → {number}"),
        }
    }
}

impl History {
    fn write_classes(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let used_selector_mask = self
            .calls
            .iter()
            .fold(0, |bits, call| bits | call.op.selector_mask());
        let kind_prefix = if self.setup.class_methods { '+' } else { '-' };
        for (index, class) in self.setup.classes.iter().enumerate() {
            let parent = class
                .parent
                .map_or(String::new(), |parent| format!(" : C{parent}"));
            let mut line = format!("C{index}{parent:6}");
            for (sel, method) in class.methods.iter().enumerate() {
                if let Some(number) = method.filter(|_| used_selector_mask >> sel & 1 == 1) {
                    line += &format!("  {kind_prefix}m{sel} = {number}");
                }
            }
            writeln!(formatter, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

fn write_row(formatter: &mut fmt::Formatter, cells: impl Iterator<Item = String>) -> fmt::Result {
    let row: String = cells.map(|cell| format!("{cell:COLUMN_WIDTH$}")).collect();
    write!(formatter, "\n{}", row.trim_end())
}

impl fmt::Display for History {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.write_classes(formatter)?;

        let mut threads: Vec<_> = self.calls.iter().map(|call| call.thread).collect();
        threads.sort_unstable();
        threads.dedup();
        write_row(
            formatter,
            threads.iter().map(|thread| format!("thread {thread}")),
        )?;

        let mut timestamps: Vec<_> = self
            .calls
            .iter()
            .flat_map(|call| [call.start, call.end])
            .collect();
        timestamps.sort_unstable();
        // A call with no other timestamp between its start and end occupies one row, at its start.
        let is_single_row = |call: &Call| {
            !timestamps
                .iter()
                .any(|&timestamp| call.start < timestamp && timestamp < call.end)
        };
        for &now in &timestamps {
            if self
                .calls
                .iter()
                .any(|call| call.end == now && is_single_row(call))
            {
                continue;
            }
            let cell = |&thread| {
                let mut thread_calls = self.calls.iter().filter(|call| call.thread == thread);
                match thread_calls.find(|call| (call.start..=call.end).contains(&now)) {
                    None => String::new(),
                    Some(call) if is_single_row(call) => {
                        format!("• {}{}", call.op, call.format_reply())
                    }
                    Some(call) if call.start == now => format!("┌ {}", call.op),
                    Some(call) if call.end == now => format!("└{}", call.format_reply()),
                    Some(_) => "│".into(),
                }
            };
            write_row(formatter, threads.iter().map(cell))?;
        }
        Ok(())
    }
}
