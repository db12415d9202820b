concurrency: 3
requests: 40
agent: {turns: {min: 1, max: 9}, first_tokens: 900, added_tokens: 50, output_tokens: 9, tool_seconds: 2}
