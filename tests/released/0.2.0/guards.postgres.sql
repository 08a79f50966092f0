-- detoast's guards. Run them in one transaction, with a lock_timeout.

CREATE OR REPLACE FUNCTION "public".detoast_guard1_docs_body_fad6c5_1cf749_37eaa9()
  RETURNS trigger LANGUAGE plpgsql AS $guard$
BEGIN
  IF NEW."body"::text COLLATE "C" = '__debezium_unavailable_value' THEN
    NEW."body" := OLD."body";
  ELSE
    RAISE 'a guarded column of % was renamed', TG_TABLE_NAME USING HINT = 'Run detoast guard install.';
  END IF;
  RETURN NEW;
END
$guard$;
CREATE OR REPLACE TRIGGER "!detoast_guard1_docs_body_fad6c5_1cf749_37eaa9"
  BEFORE UPDATE OF "body" ON public.docs FOR EACH ROW
  WHEN (NEW."body"::text COLLATE "C" = '__debezium_unavailable_value')
  EXECUTE FUNCTION "public".detoast_guard1_docs_body_fad6c5_1cf749_37eaa9();
ALTER TABLE public.docs ENABLE ALWAYS TRIGGER "!detoast_guard1_docs_body_fad6c5_1cf749_37eaa9";
