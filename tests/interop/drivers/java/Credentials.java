import com.alibaba.fastjson.JSONObject;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.remoting.RPCHook;

final class Credentials {
  private Credentials() {}

  /** Signs as the request's user. Null if it names none. */
  static RPCHook of(JSONObject request) {
    JSONObject user = request.getJSONObject("user");
    if (user == null) {
      return null;
    }
    return new AclClientRPCHook(
        new SessionCredentials(user.getString("name"), user.getString("secret")));
  }
}
