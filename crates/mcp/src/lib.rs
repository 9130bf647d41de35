//! Serves read-only tools over the Model Context Protocol, on standard input and output.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

pub type JsonObject = serde_json::Map<String, serde_json::Value>;

/// A tool's text, or why there is none. The model is shown either.
pub type Answer = Result<String, String>;

/// What a model is told of a tool.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub input_schema: JsonObject,
}

/// Runs the named tool. It returns None if there is no such tool.
pub type Handler = Box<dyn FnMut(&str, JsonObject) -> Option<Answer> + Send>;

/// Returns when the client closes standard input.
pub fn serve(instructions: &'static str, tools: Vec<Tool>, handler: Handler) -> io::Result<()> {
    let server = Server {
        instructions,
        tools: tools.into_iter().map(read_only).collect(),
        handler: Arc::new(Mutex::new(handler)),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let outcome = runtime.block_on(async {
        let session = server.serve(rmcp::transport::stdio()).await;
        let session = session.map_err(io::Error::other)?;
        session.waiting().await.map_err(io::Error::other)
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    outcome.map(drop)
}

fn read_only(tool: Tool) -> rmcp::model::Tool {
    let hints = ToolAnnotations::new().read_only(true).open_world(false);
    rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema).with_annotations(hints)
}

struct Server {
    instructions: &'static str,
    tools: Vec<rmcp::model::Tool>,
    /// One call runs at a time, so that an eager client cannot load a node that is already in trouble.
    handler: Arc<Mutex<Handler>>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("klogwatch", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let handler = Arc::clone(&self.handler);
        let call = move || {
            let mut handler = handler.lock().unwrap_or_else(PoisonError::into_inner);
            handler(&request.name, request.arguments.unwrap_or_default())
        };
        let answer = tokio::task::spawn_blocking(call).await;
        let answer = answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let content = |text: String| vec![ContentBlock::text(text)];
        match answer {
            Some(Ok(text)) => Ok(CallToolResult::success(content(text)).into()),
            Some(Err(why)) => Ok(CallToolResult::error(content(why)).into()),
            None => Err(ErrorData::invalid_params("there is no such tool", None)),
        }
    }
}
