import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import javax.security.auth.x500.X500Principal;

/** Prints the name that Kafka takes for each subject, which is given as DER in hexadecimal. */
public class Subjects {
    public static void main(String[] subjects) throws Exception {
        for (String subject : subjects) {
            String name = new X500Principal(HexFormat.of().parseHex(subject)).getName();
            System.out.write((name + "\n").getBytes(StandardCharsets.UTF_8));
        }
        System.out.flush();
    }
}
