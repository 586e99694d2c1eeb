//! A client of `pavane mcp`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::Lab;

pub struct Mcp {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Mcp {
    /// As the organization's administrator.
    pub fn start(lab: &Lab, flags: &[&str]) -> Self {
        let mut command = crate::pavane(&[&["mcp", "-n", &lab.org], flags].concat());
        command
            .env(
                "KUBECONFIG",
                std::env::join_paths(&lab.platform.kubeconfigs).unwrap(),
            )
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        Self {
            answers: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    /// Sends a line, which gets no answer if it is a notification.
    pub fn send(&mut self, line: &str) {
        write!(self.process.stdin.as_ref().unwrap(), "{line}\r\n").unwrap();
    }

    pub fn answer(&mut self) -> Value {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(
            &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string(),
        );
        self.answer()
    }

    /// The text of a tool's result, or of its failure.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let answer = self.ask(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        );
        match answer["result"]["content"][0]["text"].as_str() {
            Some(text) if answer["result"]["isError"] != true => Ok(text.into()),
            text => Err(text.map_or(answer.to_string(), String::from)),
        }
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        // It ends with its input, which this closes.
        let _ = self.process.wait();
    }
}
