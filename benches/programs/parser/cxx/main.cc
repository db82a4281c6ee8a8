// The Objective-C program with a virtual call for each send, and no reference counting.
#include <ctype.h>
#include <string.h>

#include <memory>

#include "../../support/virtual.h"
#include "../scripts.h"

struct Token {
  PROPERTY(int, kind)
  PROPERTY(long, value)
  Token(int kind, long value = 0) : kind_(kind), value_(value) {}
  virtual ~Token() = default;
  virtual int get_precedence() {
    switch (get_kind()) {
    case '<': case '>': case TokenEqual: return 1;
    case '+': case '-': return 2;
    case '*': case '/': case '%': return 3;
    default: return 0;
    }
  }
};

struct Tokenizer {
  PROPERTY(const char *, cursor)
  Tokenizer(const char *source) : cursor_(source) {}
  virtual ~Tokenizer() = default;
  virtual char peek_character() { return *get_cursor(); }
  virtual char read_character() {
    const char *cursor = get_cursor();
    set_cursor(cursor + 1);
    return *cursor;
  }
  virtual bool accept_text(const char *text) {
    size_t length = strlen(text);
    if (strncmp(get_cursor(), text, length) != 0) return false;
    set_cursor(get_cursor() + length);
    return true;
  }
  virtual Token *read_token() {
    while (isspace(peek_character())) read_character();
    if (!peek_character()) return new Token(TokenEnd);
    if (isdigit(peek_character())) {
      long value = 0;
      while (isdigit(peek_character())) value = value * 10 + read_character() - '0';
      return new Token(TokenNumber, value);
    }
    if (accept_text("if")) return new Token(TokenIf);
    if (accept_text("else")) return new Token(TokenElse);
    if (accept_text("while")) return new Token(TokenWhile);
    if (accept_text("==")) return new Token(TokenEqual);
    char character = read_character();
    return islower(character) ? new Token(TokenVariable, character - 'a') : new Token(character);
  }
};

struct Environment {
  long values[26] = {};
  virtual ~Environment() = default;
  virtual long get_value(long index) { return values[index]; }
  virtual void set_value(long value, long index) { values[index] = value; }
};

struct Expression {
  virtual ~Expression() = default;
  virtual long evaluate_in(Environment *environment) = 0;
};

struct Statement {
  virtual ~Statement() = default;
  virtual void execute_in(Environment *environment) = 0;
};

struct NumberExpression : Expression {
  PROPERTY(long, value)
  long evaluate_in(Environment *) override { return get_value(); }
};

struct VariableExpression : Expression {
  PROPERTY(long, index)
  long evaluate_in(Environment *environment) override { return environment->get_value(get_index()); }
};

struct BinaryExpression : Expression {
  PROPERTY(int, operation)
  PROPERTY(Expression *, left)
  PROPERTY(Expression *, right)
  BinaryExpression(int operation, Expression *left, Expression *right)
      : operation_(operation), left_(left), right_(right) {}
  ~BinaryExpression() override {
    delete left_;
    delete right_;
  }
  long evaluate_in(Environment *environment) override {
    long left = get_left()->evaluate_in(environment);
    long right = get_right()->evaluate_in(environment);
    switch (get_operation()) {
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    case '/': return left / right;
    case '%': return left % right;
    case '<': return left < right;
    case '>': return left > right;
    case TokenEqual: return left == right;
    default: abort();
    }
  }
};

struct AssignmentStatement : Statement {
  PROPERTY(long, index)
  PROPERTY(Expression *, expression)
  ~AssignmentStatement() override { delete expression_; }
  void execute_in(Environment *environment) override {
    environment->set_value(get_expression()->evaluate_in(environment), get_index());
  }
};

struct IfStatement : Statement {
  PROPERTY(Expression *, condition)
  PROPERTY(Statement *, then_branch)
  PROPERTY(Statement *, else_branch)
  ~IfStatement() override {
    delete condition_;
    delete then_branch_;
    delete else_branch_;
  }
  void execute_in(Environment *environment) override {
    if (get_condition()->evaluate_in(environment))
      get_then_branch()->execute_in(environment);
    else if (Statement *branch = get_else_branch())
      branch->execute_in(environment);
  }
};

struct WhileStatement : Statement {
  PROPERTY(Expression *, condition)
  PROPERTY(Statement *, body)
  ~WhileStatement() override {
    delete condition_;
    delete body_;
  }
  void execute_in(Environment *environment) override {
    while (get_condition()->evaluate_in(environment)) get_body()->execute_in(environment);
  }
};

struct CompoundStatement : Statement {
  PROPERTY(List<Statement> *, statements)
  CompoundStatement() : statements_(new List<Statement>) {}
  ~CompoundStatement() override {
    for (long index = 0; index < statements_->get_count(); index++) delete statements_->get_object(index);
    delete statements_;
  }
  void execute_in(Environment *environment) override {
    List<Statement> *statements = get_statements();
    for (long index = 0; index < statements->get_count(); index++)
      statements->get_object(index)->execute_in(environment);
  }
};

struct Parser {
  PROPERTY(Tokenizer *, tokenizer)
  PROPERTY(Token *, lookahead)
  Parser(const char *source) : tokenizer_(new Tokenizer(source)), lookahead_(tokenizer_->read_token()) {}
  virtual ~Parser() {
    delete tokenizer_;
    delete lookahead_;
  }
  virtual std::unique_ptr<Token> consume_token() {
    std::unique_ptr<Token> token(get_lookahead());
    set_lookahead(get_tokenizer()->read_token());
    return token;
  }
  virtual bool accept_kind(int kind) {
    if (get_lookahead()->get_kind() != kind) return false;
    consume_token();
    return true;
  }
  virtual std::unique_ptr<Token> expect_kind(int kind) {
    CHECK(get_lookahead()->get_kind() == kind);
    return consume_token();
  }
  virtual Expression *parse_parenthesized_expression() {
    expect_kind('(');
    Expression *expression = parse_expression(0);
    expect_kind(')');
    return expression;
  }
  virtual Expression *parse_operand() {
    if (get_lookahead()->get_kind() == '(') return parse_parenthesized_expression();
    if (accept_kind('-')) return new BinaryExpression('-', new NumberExpression, parse_operand());
    if (get_lookahead()->get_kind() == TokenVariable) {
      auto variable = new VariableExpression;
      variable->set_index(consume_token()->get_value());
      return variable;
    }
    auto number = new NumberExpression;
    number->set_value(expect_kind(TokenNumber)->get_value());
    return number;
  }
  virtual Expression *parse_expression(int precedence) {
    Expression *left = parse_operand();
    while (get_lookahead()->get_precedence() > precedence) {
      auto token = consume_token();
      Expression *right = parse_expression(token->get_precedence());
      left = new BinaryExpression(token->get_kind(), left, right);
    }
    return left;
  }
  virtual Statement *parse_statement() {
    if (accept_kind('{')) return parse_statements_until('}');
    if (accept_kind(TokenIf)) {
      auto statement = new IfStatement;
      statement->set_condition(parse_parenthesized_expression());
      statement->set_then_branch(parse_statement());
      if (accept_kind(TokenElse)) statement->set_else_branch(parse_statement());
      return statement;
    }
    if (accept_kind(TokenWhile)) {
      auto statement = new WhileStatement;
      statement->set_condition(parse_parenthesized_expression());
      statement->set_body(parse_statement());
      return statement;
    }
    auto statement = new AssignmentStatement;
    statement->set_index(expect_kind(TokenVariable)->get_value());
    expect_kind('=');
    statement->set_expression(parse_expression(0));
    expect_kind(';');
    return statement;
  }
  virtual Statement *parse_statements_until(int kind) {
    auto compound = new CompoundStatement;
    while (!accept_kind(kind)) compound->get_statements()->add_object(parse_statement());
    return compound;
  }
  virtual Statement *parse_script() { return parse_statements_until(TokenEnd); }
};

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 600), sums[ScriptCount] = {0};
  for (long iteration = 0; iteration < size; iteration++) {
    for (int index = 0; index < ScriptCount; index++) {
      std::unique_ptr<Statement> script(std::make_unique<Parser>(scripts[index].source)->parse_script());
      auto environment = std::make_unique<Environment>();
      script->execute_in(environment.get());
      long result = environment->get_value('r' - 'a');
      CHECK(result == scripts[index].expected);
      sums[index] += result;
    }
  }
  for (int index = 0; index < ScriptCount; index++) printf("%s: sum %ld\n", scripts[index].name, sums[index]);
}
