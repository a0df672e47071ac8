#include "netmgr/certificates.h"

#include <sodium.h>

#include "netmgr/attributes.h"
#include "netmgr/directory.h"

static enum ebb_status make_room(struct ebb_db *db, struct ebb_error *error)
{
    int64_t count = 0;
    EBB_TRY(ebb_db_integer(db, &count, error, "SELECT count(*) FROM hid_certificates", ""));
    if (count < EBB_MAX_HIDS)
        return EBB_OK;
    /* If all are in use, the directory is full too and refuses the HID. */
    return ebb_db_run(db, error,
                      "DELETE FROM hid_certificates WHERE id = (SELECT id FROM hid_certificates"
                      " WHERE NOT EXISTS (SELECT 1 FROM hids WHERE certificate = reference)"
                      " ORDER BY id LIMIT 1)",
                      "");
}

static enum ebb_status insert_keys(struct ebb_db *db, const char *reference, int64_t now,
                                   struct ebb_error *error)
{
    unsigned char public_key[crypto_sign_PUBLICKEYBYTES], secret_key[crypto_sign_SECRETKEYBYTES];
    if (crypto_sign_keypair(public_key, secret_key) != 0)
        return ebb_fail(error, EBB_IO, "libsodium cannot make a key pair");
    enum ebb_status status = ebb_db_run(
        db, error,
        "INSERT INTO hid_certificates (reference, public_key, secret_key, created)"
        " VALUES (?, ?, ?, ?)",
        "sbbi", reference, (struct ebb_text){(const char *)public_key, sizeof public_key},
        (struct ebb_text){(const char *)secret_key, sizeof secret_key}, now);
    sodium_memzero(secret_key, sizeof secret_key);
    return status;
}

enum ebb_status ebb_certificate_create(struct ebb_db *db, const struct ebb_part *attributes,
                                       size_t count, int64_t now,
                                       char reference[EBB_REFERENCE_SIZE], struct ebb_error *error)
{
    unsigned char random[EBB_REFERENCE_SIZE / 2];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(reference, EBB_REFERENCE_SIZE, random, sizeof random);
    EBB_TRY(make_room(db, error));
    EBB_TRY(insert_keys(db, reference, now, error));
    return ebb_certificate_set_attributes(db, ebb_text_of(reference), attributes, count, error);
}

enum ebb_status ebb_certificate_set_attributes(struct ebb_db *db, struct ebb_text reference,
                                               const struct ebb_part *attributes, size_t count,
                                               struct ebb_error *error)
{
    struct ebb_buffer packed = {0};
    ebb_attributes_pack(&packed, attributes, count);
    enum ebb_status status = ebb_db_run(
        db, error, "UPDATE hid_certificates SET attributes = ?, des = ? WHERE reference = ?", "bnt",
        ebb_buffer_text(&packed), ebb_attribute_value(attributes, count, EBB_TEXT("Des")),
        reference);
    ebb_buffer_free(&packed);
    return status;
}
