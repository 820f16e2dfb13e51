package io.sealfeed;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;

/** The options of {@code sealfeed load}. Those that the command saves in the feed are saved here too. */
public final class LoadOptions {
  private final ObjectNode named = Json.MAPPER.createObjectNode();

  /** Names the key columns. Only a first load needs them. */
  public LoadOptions key(String... columns) {
    return set("key", List.of(columns));
  }

  public LoadOptions version(String column) {
    return set("version", column);
  }

  public LoadOptions ignore(String... columns) {
    return set("ignore", List.of(columns));
  }

  public LoadOptions rename(String from, String to) {
    return add("rename", from, to);
  }

  /** Declares the type of a column, such as {@code decimal(10,2)}. */
  public LoadOptions type(String column, String type) {
    return add("types", column, type);
  }

  public LoadOptions dateFormat(String column, String format) {
    return add("date_format", column, format);
  }

  public LoadOptions decimalComma() {
    return set("decimal_comma", true);
  }

  public LoadOptions thousandsComma() {
    return set("thousands_comma", true);
  }

  /** Keeps the keys and the columns that the rows lack. */
  public LoadOptions changes() {
    return set("changes", true);
  }

  public LoadOptions deletedWhen(String column, String value) {
    return add("deleted_when", column, value);
  }

  public LoadOptions acceptColumns() {
    return set("accept_columns", true);
  }

  /** Takes a count such as {@code 500}, or a share such as {@code 2%}, as the other limits do. */
  public LoadOptions maxDeleted(String limit) {
    return set("max_deleted", limit);
  }

  public LoadOptions maxChanged(String limit) {
    return set("max_changed", limit);
  }

  /** Takes the last row though it looks like a total. */
  public LoadOptions lastRowIsData() {
    return set("last_row_is_data", true);
  }

  /** Leaves bad rows out, and lists them in the result. */
  public LoadOptions rejects() {
    return set("rejects", true);
  }

  public LoadOptions maxRejected(String limit) {
    return set("max_rejected", limit);
  }

  public LoadOptions force() {
    return set("force", true);
  }

  public LoadOptions resetRules() {
    return set("reset_rules", true);
  }

  public LoadOptions dryRun() {
    return set("dry_run", true);
  }

  /** Stores the load for a review, and publishes nothing. */
  public LoadOptions hold() {
    return set("hold", true);
  }

  public LoadOptions message(String text) {
    return set("message", text);
  }

  /** Gives the business date that the rows are true for, as a day in UTC. */
  public LoadOptions asOf(LocalDate day) {
    return set("as_of", day.toString());
  }

  public LoadOptions asOf(Instant instant) {
    return set("as_of", instant.toString());
  }

  ObjectNode named() {
    return named;
  }

  boolean mayCreateFeed() {
    return named.has("key") && !named.has("dry_run");
  }

  private LoadOptions set(String name, Object value) {
    named.set(name, Json.MAPPER.valueToTree(value));
    return this;
  }

  private LoadOptions add(String name, String column, String value) {
    named.withArrayProperty(name).add(column + "=" + value);
    return this;
  }
}
